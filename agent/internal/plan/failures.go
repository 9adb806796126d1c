package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/value"
)

// settle finds shapes with which both versions get as far as they can, and returns the zero trial with those.
func (c *comparison) settle(p pair) pair {
	const mostRounds = 40
	for range mostRounds {
		grew := false
		if len(p.to.asked)+len(p.from.asked) > 0 && (len(c.shapes.byCall) > 0 || len(p.to.failures)+len(p.from.failures) > 0) {
			for _, text := range p.texts() {
				grew = c.shapes.learnKeys(text) || grew
			}
		}
		if altered := grew && len(c.shapes.byCall) > 0 || c.mend(p.to) || c.mend(p.from); !altered {
			break
		}
		p = c.try(trial{})
	}
	return p
}

// mend looks for a call whose stand-in, in another shape, lets a survey get further. On the way it excuses each
// failure whose words change with a stand-in.
func (c *comparison) mend(failed *survey) bool {
	for key, text := range failed.failures {
		c.excused[text] = c.excused[text] || failed.refusesStandIn(key) || strings.Contains(text, errWaits.Error())
		c.refusals[failed.refusal(key)] = true
	}
	for _, call := range failed.suspects() {
		was, matters := c.shapes.byCall[call], slices.ContainsFunc(value.Keys(failed.failures), failed.isRefusal)
		for other := asObject; other < shapeCount && (other < asList || matters); other++ {
			c.shapes.byCall[call] = other
			again := c.survey(failed.version, trial{})
			// The properties of one declaration are not checked from left to right.
			isNew := func(key string) bool { return again.isRefusal(key) && !c.refusals[again.refusal(key)] }
			after, before := again.progress(), failed.progress()
			if slices.Compare(after, before) > 0 && !again.repeats(c.refusals, failed) || slices.Equal(after[:3], before[:3]) && slices.ContainsFunc(value.Keys(again.failures), isNew) {
				return true
			}
			for key, text := range failed.failures {
				if now := again.failures[key]; now != text {
					matters = true
					c.excused[text] = c.excused[text] || placeOf(now) == placeOf(text)
				}
			}
		}
		if c.shapes.byCall[call] = was; was == asWord {
			delete(c.shapes.byCall, call)
		}
	}
	return false
}

// isRefusal reports whether a failure is that of a resource type which does not take a property's value.
func (s *survey) isRefusal(key string) bool {
	reason, _, _ := strings.Cut(s.failures[key], "\n")
	return strings.Contains(reason, "]: ")
}

// refusal names the resource and the property of such a failure.
func (s *survey) refusal(key string) string {
	if !s.isRefusal(key) {
		return ""
	}
	_, reason, _ := strings.Cut(s.failures[key], ": ")
	resource, reason, _ := strings.Cut(reason, "]: ")
	return resource + "] " + word().FindString(reason)
}

// repeats reports whether s has gone back to a refusal that the other survey had got past.
func (s *survey) repeats(refusals map[string]bool, other *survey) bool {
	return slices.ContainsFunc(value.Keys(s.failures), func(key string) bool {
		return s.isRefusal(key) && refusals[s.refusal(key)] && s.refusal(key) != other.refusal(key)
	})
}

// refusesStandIn reports whether a failure seems to be a verdict on a stand-in: a resource type's on a line that
// uses one, or a recipe's own fail just below a test of one.
func (s *survey) refusesStandIn(key string) bool {
	const nearby = 3
	place := strings.Split(placeOf(s.failures[key]), ":")
	if len(place) < 2 || len(s.asked) == 0 {
		return false
	}
	text := s.texts()[s.relative(place[0])]
	number, _ := strconv.Atoi(place[1]) // Zero matches no line.
	lines := strings.Split(text, "\n")
	if number < 1 || number > len(lines) {
		return false
	}
	_, refused, _ := strings.Cut(s.refusal(key), "] ")
	return slices.ContainsFunc(usesOf(standInText(), text), func(u use) bool {
		return u.number == number && s.isRefusal(key) && u.inProperty(refused) ||
			u.decides && u.number <= number && number <= u.number+nearby && strings.Contains(lines[number-1], "fail(")
	})
}

// placeOf is the start of an error, which says where it is.
func placeOf(failure string) string {
	place, _, _ := strings.Cut(failure, ": ")
	return place
}

// suspects lists the calls whose answers may have caused a failure, the likeliest first.
func (s *survey) suspects() (calls []string) {
	const most = 12
	if len(s.failures) == 0 {
		return nil
	}
	asked := slices.Clone(s.asked)
	for _, r := range s.requests {
		if r.Err != nil {
			asked = append(asked, r.HostCalls...)
		}
	}
	for _, call := range slices.Backward(asked) {
		hasText := call != clockCall && !strings.HasPrefix(call, "exists(")
		if hasText && len(calls) < most && !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	return calls
}

var errorLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^:\n]*:(\d+)(?::(\d+))?`) })

// progress orders surveys of one version by how far they got.
func (s *survey) progress() []int {
	progress := []int{0, len(s.requests) - len(s.failures), 0, 0}
	if s.compiled() {
		progress[0] = 1
	}
	for _, text := range s.failures {
		for i, digits := range append(errorLine().FindStringSubmatch(text), "")[1:] {
			if n, err := strconv.Atoi(digits); err == nil {
				progress[2+i] += n
			}
		}
	}
	return progress
}
