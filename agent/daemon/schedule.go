package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule says when runs are due.
type Schedule struct {
	text string
	// every is set for "@every"; otherwise the rest is.
	every time.Duration
	// slots works on wall-clock readings dressed as UTC, where no day is short or long.
	slots cron.Schedule
	// zone is nil unless the schedule names one.
	zone *time.Location
	// hourly schedules keep their pace when the clocks change; others keep their times of day.
	hourly bool
}

const everyHour = 1<<24 - 1

// ParseSchedule reads five cron fields, a descriptor such as "@daily", or "@every DURATION",
// after an optional "CRON_TZ=ZONE". It refuses a schedule that could never work.
func ParseSchedule(text string) (*Schedule, error) {
	s := &Schedule{text: text}
	if err := s.parse(strings.Fields(text)); err != nil {
		return nil, fmt.Errorf(`%q is not a usable schedule: %w; write one like "*/30 * * * *", "@daily" or "@every 10m"`, text, err)
	}
	return s, nil
}

func (s *Schedule) String() string { return s.text }

func (s *Schedule) parse(fields []string) (err error) {
	if len(fields) > 0 {
		if key, zone, _ := strings.Cut(fields[0], "="); key == "CRON_TZ" || key == "TZ" {
			if s.zone, err = time.LoadLocation(zone); err != nil || zone == "" {
				return fmt.Errorf("this host knows no time zone %q", zone)
			}
			fields = fields[1:]
		}
	}
	switch {
	case len(fields) == 0:
		return errors.New("it names no times")
	case fields[0] == "@every":
		if s.every, err = time.ParseDuration(strings.Join(fields[1:], "")); err != nil || s.every < time.Second {
			return errors.New("@every needs a duration of 1s or more")
		}
		return nil
	case len(fields) == 5:
		fields[4] = sundayAsZero(fields[4])
	}
	if s.slots, err = cron.ParseStandard("TZ=UTC " + strings.Join(fields, " ")); err != nil {
		return err
	}
	// Any date that exists comes round within the five years that cron searches from here.
	if s.slots.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return errors.New("that time never comes")
	}
	spec, isSpec := s.slots.(*cron.SpecSchedule)
	s.hourly = isSpec && spec.Hour&everyHour == everyHour
	return nil
}

// sundayAsZero rewrites days of the week that end in Sunday as 7, or as "sun", which cron refuses.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		days, stepText, stepped := strings.Cut(item, "/")
		firstText, lastText, ranged := strings.Cut(days, "-")
		first, last, step := weekday(firstText), weekday(lastText), 1
		if stepped {
			step, _ = strconv.Atoi(stepText)
		}
		if !ranged {
			last = first
		}
		if strings.EqualFold(lastText, "sun") && first > 0 {
			last = 7
		}
		if last != 7 || first < 0 || step < 1 {
			continue
		}
		var listed []string
		for day := first; day <= last; day += min(step, 8) {
			listed = append(listed, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(listed, ",")
	}
	return strings.Join(items, ",")
}

// weekday gives 0 to 7, or -1.
func weekday(text string) int {
	for day := range 8 {
		if text == strconv.Itoa(day) || strings.EqualFold(text, time.Weekday(day % 7).String()[:3]) {
			return day
		}
	}
	return -1
}

// next returns the first slot later than after. "@every" counts its slots from start.
// A schedule that names no time zone is read in that of after.
func (s *Schedule) next(start, after time.Time) time.Time {
	if s.every != 0 {
		return start.Add((max(after.Sub(start), 0)/s.every + 1) * s.every)
	}
	zone := cmp.Or(s.zone, after.Location())
	// Each turn searches one stretch of time in which the zone's offset holds.
	for inside := after.In(zone); ; {
		began, ends := inside.ZoneBounds()
		if !ends.IsZero() && !ends.After(inside) { // as on the last day of a leap year
			ends = inside.Add(24 * time.Hour)
		}
		from := after.UTC().Add(offset(inside))
		if !s.hourly && !began.IsZero() {
			// After the clocks go back, times of day that have been shown already are spent.
			eve := began.Add(-time.Second)
			if published := eve.UTC().Add(offset(eve)); published.After(from) {
				from = published
			}
		}
		slot := s.slots.Next(from)
		if slot.IsZero() { // 29 February, across a century that has none
			return s.next(start, after.In(zone).AddDate(4, 0, 0))
		}
		if due := slot.Add(-offset(inside)); ends.IsZero() || due.Before(ends) {
			return due.In(zone)
		}
		if skipped := slot.Before(ends.UTC().Add(offset(ends))); skipped && !s.hourly {
			return ends
		}
		inside, after = ends, ends.Add(-time.Second)
	}
}

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
