package settings

import (
	"strconv"
	"strings"
	"time"
)

// Day is the length of the unit d.
const Day = 24 * time.Hour

// ParseDays reads a whole number of days, such as "7d". time.ParseDuration has no such unit.
func ParseDays(text string) (days int, ok bool) {
	number, inDays := strings.CutSuffix(text, "d")
	count, err := strconv.ParseUint(number, 10, 16)
	return int(count), inDays && err == nil
}

// ParseDuration is time.ParseDuration, except that a bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	return time.ParseDuration(text)
}
