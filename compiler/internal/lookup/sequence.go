package lookup

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var (
	shortSequence  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:(\w+)-)?(\w+)(?:/(\w+))?(?::(.+))?$`) })
	sequenceFormat = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^%]*%0?\d{0,2}[dxXo][^%]*$`) })
)

// sequence takes "start=1 end=9 stride=2 format=web%02d", with count in place of end, or the short "1-9/2:web%02d".
func sequence(c *Call) ([]any, error) {
	return eachTerm(c, func(term string, _ struct{}) ([]any, error) {
		numbers, format, err := readSequence(term)
		if err != nil {
			return nil, err
		}
		start, stride := numbers["start"], numbers["stride"]
		end, hasEnd := numbers["end"]
		count, hasCount := numbers["count"]
		if hasEnd == hasCount || stride == 0 || hasEnd && (end-start)*stride < 0 {
			return nil, misuse("%q needs either end or count, and a stride that leads from start to end", term)
		}
		if hasEnd {
			count = (end-start)/stride + 1
		}
		if count < 0 || count > maxItems || hasCount && stride < 0 {
			return nil, misuse("%q must give from 0 to %d items, and can count down only to an end", term, maxItems)
		}
		found := make([]any, count)
		for i := range found {
			found[i] = fmt.Sprintf(format, start+int64(i)*stride)
		}
		return found, nil
	})
}

func readSequence(term string) (numbers map[string]int64, format string, err error) {
	words := strings.Fields(term)
	if m := shortSequence().FindStringSubmatch(term); m != nil {
		words = nil
		for i, name := range []string{"start", "end", "stride", "format"} {
			if m[i+1] != "" {
				words = append(words, name+"="+m[i+1])
			}
		}
	}
	numbers, format = map[string]int64{"start": 1, "stride": 1}, "%d"
	for _, word := range words {
		switch name, text, _ := strings.Cut(word, "="); name {
		case "format":
			if format = text; !sequenceFormat().MatchString(format) || strings.ContainsAny(format, `"'\`) {
				return nil, "", misuse("the format %q must have one %%d, %%x or %%o, perhaps with a width as in %%02d, and no quotes", format)
			}
		case "start", "end", "stride", "count":
			if numbers[name], err = strconv.ParseInt(text, 0, 32); err != nil || len(text) > 1 && text[0] == '0' && text[1] <= '9' {
				return nil, "", misuse("%s must be a whole number of at most 32 bits without a leading zero, not %q", name, text)
			}
		default:
			return nil, "", misuse("%q is not start=, end=, count=, stride= or format=", word)
		}
	}
	return numbers, format, nil
}
