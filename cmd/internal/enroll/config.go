package enroll

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/value"
)

// Setting is one line of a host's agentd.yaml.
type Setting struct{ Key, Value string }

// mergeSettings returns the file with the settings in it, and all else as it was, comments too.
// It also names the keys that it added, and those that had another value.
func mergeSettings(name string, settings []Setting) (merged []byte, added, replaced []string, err error) {
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil, err
	}
	root, err := document.Parse(name, data)
	if err != nil {
		return nil, nil, nil, err
	}
	want, isMap := root.Plain().(map[string]any)
	if !isMap {
		return nil, nil, nil, fmt.Errorf("%s must be a map; write one `key: value` a line", name)
	}
	text, end := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	lines := strings.SplitAfter(text, "\n")
	for _, s := range settings {
		had, _ := value.Scalar(want[s.Key])
		switch {
		case want[s.Key] == nil:
			added = append(added, s.Key)
		case had == s.Value:
			continue
		default:
			replaced = append(replaced, s.Key)
		}
		line := s.Key + ": " + yamlText(s.Value) + end
		if field := root.Fields[s.Key]; field != nil && field.At.Line >= 1 && field.At.Line <= len(lines) {
			lines[field.At.Line-1] = line
		} else {
			lines = append(lines, line)
		}
		want[s.Key] = s.Value
	}
	if len(added)+len(replaced) == 0 {
		return data, nil, nil, nil
	}
	// Editing by lines is wrong for some YAML, such as a map in braces. Reading the result back finds that out.
	merged = []byte(strings.Join(lines, ""))
	if after, err := document.Parse(name, merged); err != nil || !reflect.DeepEqual(after.Plain(), any(want)) {
		return nil, nil, nil, fmt.Errorf("cannot add settings to %s as it is written; save it as UTF-8, with one `key: value` a line and no indent", name)
	}
	return merged, added, replaced, nil
}

// yamlText quotes all but what YAML surely reads as that same text.
func yamlText(text string) string {
	if plain, _ := regexp.MatchString(`^[a-zA-Z][\w.+/:,-]*\w$`, text); plain {
		if node, err := document.Parse("value.yaml", []byte("key: "+text)); err == nil && node.Fields["key"].Plain() == any(text) {
			return text
		}
	}
	return strconv.Quote(text)
}
