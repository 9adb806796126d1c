package resource

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type sampleOptions struct {
	Check   bool            `prop:"check" default:"true"`
	Mode    *Mode           `prop:"mode"`
	Retries Count           `prop:"retries"`
	Returns []int           `prop:"returns"`
	Timeout time.Duration   `prop:"timeout"`
	Env     map[string]Text `prop:"environment,alias=env"`
}

func TestDecodeOptions(t *testing.T) {
	for _, c := range []struct {
		key   string
		given any
		want  sampleOptions
	}{
		{"check", nil, sampleOptions{Check: true}},
		{"check", false, sampleOptions{}},
		{"mode", "2775", sampleOptions{Check: true, Mode: new(Mode(0o2775))}},
		{"returns", int64(3), sampleOptions{Check: true, Returns: []int{3}}},
		{"timeout", "5m", sampleOptions{Check: true, Timeout: 5 * time.Minute}},
		{"timeout", 1.5, sampleOptions{Check: true, Timeout: 1500 * time.Millisecond}},
		{"env", map[string]any{"N": int64(1)}, sampleOptions{Check: true, Env: map[string]Text{"N": "1"}}},
	} {
		if got, err := DecodeOptions[sampleOptions]("f", map[string]any{c.key: c.given}); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %v gives %+v (%v), want %+v", c.key, c.given, got, err, c.want)
		}
	}
}

func TestDecodeOptionsRefuses(t *testing.T) {
	for _, c := range []struct {
		key   string
		given any
		want  string
	}{
		{"chekc", true, `did you mean "check"`},
		{"check", "true", "true or false"},
		{"mode", int64(644), "put it in quotes"},
		{"mode", "0648", "octal"},
		{"mode", "10644", "octal"},
		{"retries", int64(-1), "0 or more"},
		{"timeout", "-1", "duration"},
		{"timeout", "5 minutes", "duration"},
		{"environment", map[string]any{"N": []any{}}, `at key "N"`},
	} {
		_, err := DecodeOptions[sampleOptions]("f", map[string]any{c.key: c.given})
		if err == nil || !strings.Contains(err.Error(), c.key) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v gives %v, want %q", c.key, c.given, err, c.want)
		}
	}
}
