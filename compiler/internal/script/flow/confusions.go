package flow

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"agentd/converger/diag"
)

// The rules that a Confusion can break.
const (
	LateRead      = "late-read"
	EarlyRead     = "early-read"
	EarlyProperty = "early-property"
	EarlyFile     = "early-file"
)

// Confusion is a read, At, whose result is not what its author expects, because the code at Other
// runs in the other phase.
type Confusion struct {
	Rule         string
	At, Other    diag.Pos
	Message, Fix string
}

// where names other's line for a reader who is at m.
func (m moment) where(other moment) string {
	if m.tree == other.tree {
		return fmt.Sprintf("line %d", other.at().Line)
	}
	return other.at().String()
}

// since returns the accesses that come after a time.
func since(accesses []access, time int) []access {
	return accesses[sort.Search(len(accesses), func(i int) bool { return accesses[i].time > time }):]
}

// findLateReads finds closures that read a variable which compile-time code assigns afterwards.
func (w *walker) findLateReads(c *cell) {
	if c.isAttribute {
		// Seeing an attribute's last value is what a closure is for.
		return
	}
	writes := slices.DeleteFunc(slices.Clone(c.writes[compiling]), func(a access) bool { return a.grows })
	for _, read := range c.reads[converging] {
		if late := c.writes[converging]; len(late) > 0 && late[0].time < read.time {
			return
		}
		later := since(writes, read.declared.time)
		if len(later) == 0 || later[0].fills {
			// Nobody means to capture null: the variable was declared ahead of its value.
			continue
		}
		for _, write := range later[:min(len(later), maxCompared)] {
			if read.declared.leadsTo(write.moment) && !c.accumulates(write, read.declared) {
				w.Confusions = append(w.Confusions, Confusion{
					Rule: LateRead, At: read.at(), Other: write.at(),
					Message: fmt.Sprintf("this closure reads %s at converge, so it sees what %s assigns after the resource is declared", write.name, read.where(write.moment)),
					Fix:     fmt.Sprintf("copy %s to a new variable with := just before the resource and read that, or move the assignment above the resource", write.name),
				})
				break
			}
		}
	}
}

// maxCompared is how many writes each read is compared with, which keeps the search linear.
const maxCompared = 200

// accumulates reports whether a write adds to a total that the closure is there to wait for.
func (c *cell) accumulates(write access, declared moment) bool {
	if !write.builds {
		return false
	}
	if loop := write.loopSince(c.born); loop != 0 {
		// If the same loop declares the resource, its author meant that turn's value and not the total.
		return loop != declared.loopSince(c.born)
	}
	start, isText := c.first.(text)
	return write.inHelper || isText && (start == "" || strings.Contains(string(start), "\n"))
}

// findEarlyReads finds compile-time reads of a variable that an earlier resource's closure assigns.
func (w *walker) findEarlyReads(c *cell) {
	late := c.writes[converging]
	if len(late) == 0 {
		return
	}
	resets := slices.DeleteFunc(slices.Clone(c.writes[compiling]), func(a access) bool { return a.builds })
	reads := c.reads[compiling]
	if c.owner != nil {
		whole := c.owner.whole.reads[compiling]
		reads = slices.Concat(reads, whole[max(0, len(whole)-maxCompared):])
	}
	for _, read := range reads {
		before := late[:sort.Search(len(late), func(i int) bool { return late[i].declared.time > read.time })]
		for _, write := range slices.Backward(before[max(0, len(before)-maxCompared):]) {
			if reset := since(resets, write.declared.time); len(reset) > 0 && reset[0].time < read.time {
				break
			}
			if write.declared.leadsTo(read.moment) {
				w.Confusions = append(w.Confusions, earlyRead(read, write))
				break
			}
		}
	}
}

func earlyRead(read, write access) Confusion {
	found := Confusion{Rule: EarlyRead, At: read.at(), Other: write.at(), Fix: lateFix(read.property)}
	assigns := fmt.Sprintf("before the closure on %s assigns it at converge", read.where(write.moment))
	found.Message = fmt.Sprintf("%s is read at compile time, %s", write.name, assigns)
	if read.property != "" {
		found.Rule = EarlyProperty
		found.Message = fmt.Sprintf("the property %s captures %s at compile time, %s", read.property, write.name, assigns)
	}
	return found
}

// lateFix says how to put off a read, which may be part of a property, until converge.
func lateFix(property string) string {
	switch property {
	case "":
		return "read it in a guard, lazy property or block, such as only_if: func() { return … }, or give the earlier resource compile_time: true"
	case "action", "notifies", "subscribes", "compile_time":
		return property + " cannot be lazy, so declare a resource for each case, with only_if: func() { return … }"
	}
	return "make the property lazy: " + property + ": func() { return … }"
}
