package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"agentd/agent/daemon"
	"agentd/converger/diag"
)

type shape int

const (
	single shape = iota
	boolean
	// A list's flag repeats. In a variable, commas separate the items of a nameList, and colons those of a pathList.
	nameList
	pathList
)

// binding parses one setting into its field.
type binding struct {
	shape   shape
	choices []string
	// set gets one item unless the shape is a list. Relative paths start at base, or at the
	// working folder if that is empty.
	set func(items []string, base string) error
}

func one[T any](field *T, parse func(item, base string) (T, error)) binding {
	return binding{set: func(items []string, base string) (err error) {
		*field, err = parse(items[0], base)
		return err
	}}
}

func text(field *string) binding {
	return one(field, func(item, _ string) (string, error) { return item, nil })
}

func toggle(field *bool) binding {
	b := one(field, func(item, _ string) (bool, error) {
		on, err := strconv.ParseBool(item)
		if err != nil {
			return false, fmt.Errorf("must be true or false, not %q", item)
		}
		return on, nil
	})
	b.shape = boolean
	return b
}

func choice[T ~string](field *T, allowed ...T) binding {
	var choices []string
	for _, c := range allowed {
		choices = append(choices, string(c))
	}
	b := one(field, func(item, _ string) (T, error) {
		if !slices.Contains(choices, item) {
			return "", fmt.Errorf("cannot be %q%s", item, diag.SuggestOrList(item, choices))
		}
		return T(item), nil
	})
	b.choices = choices
	return b
}

func duration(field *time.Duration) binding {
	return one(field, func(item, _ string) (time.Duration, error) {
		d, err := ParseDuration(item)
		if err != nil || d < 0 {
			return 0, fmt.Errorf(`must be seconds or a duration such as "5m", not %q`, item)
		}
		return d, nil
	})
}

// age demands a unit, since a bare 30 that was meant as days would wipe history.
func age(field *time.Duration) binding {
	return one(field, func(item, _ string) (time.Duration, error) {
		if days, ok := ParseDays(item); ok {
			return time.Duration(days) * Day, nil
		}
		d, err := time.ParseDuration(item)
		if err != nil || d < 0 {
			return 0, fmt.Errorf(`must be an age with its unit, such as "90d" or "12h", or 0 for no limit, not %q`, item)
		}
		return d, nil
	})
}

func size(field *int64) binding {
	return one(field, func(item, _ string) (int64, error) {
		bytes, err := humanize.ParseBytes(item)
		if err != nil || bytes > math.MaxInt64 || bytes != 0 && bytes < 100_000 {
			return 0, fmt.Errorf(`must be a size of 100kB or more, such as "64MiB", or 0 for no limit, not %q`, item)
		}
		return int64(bytes), nil
	})
}

func schedule(field **daemon.Schedule) binding {
	return one(field, func(item, _ string) (*daemon.Schedule, error) { return daemon.ParseSchedule(item) })
}

func path(field *string) binding    { return one(field, absolute) }
func paths(field *[]string) binding { return manyPaths(field, absolute) }

// files keeps relative paths as they were typed, since messages and history quote them.
func files(field *[]string) binding { return manyPaths(field, resolve) }

func manyPaths(field *[]string, parse func(item, base string) (string, error)) binding {
	return binding{shape: pathList, set: func(items []string, base string) (err error) {
		*field = make([]string, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			(*field)[i], err = parse(items[i], base)
		}
		return err
	}}
}

func resolve(item, base string) (string, error) {
	if item == "~" || strings.HasPrefix(item, "~/") {
		return "", fmt.Errorf("nothing expands the ~ in %q; write the whole path", item)
	}
	if base == "" || filepath.IsAbs(item) {
		// With a final slash, the kernel would accept only a folder.
		return cmp.Or(strings.TrimRight(item, "/"), item), nil
	}
	return filepath.Join(base, item), nil
}

func absolute(item, base string) (string, error) {
	resolved, err := resolve(item, base)
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

func names(field *[]string) binding {
	return binding{shape: nameList, set: func(items []string, _ string) error {
		*field = nil
		for _, item := range items {
			for name := range strings.SplitSeq(item, ",") {
				if name = strings.TrimSpace(name); name == "" {
					return errors.New("has an empty entry; remove the stray comma")
				}
				*field = append(*field, name)
			}
		}
		return nil
	}}
}

func address(field *string) binding {
	return one(field, func(item, _ string) (string, error) {
		if _, port, err := net.SplitHostPort(item); err != nil || port == "" {
			return "", fmt.Errorf(`must be HOST:PORT, such as "127.0.0.1:9464", not %q`, item)
		}
		return item, nil
	})
}
