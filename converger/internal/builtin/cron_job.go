package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// cronJob is what cron and cron_d share.
type cronJob struct {
	Command       configLine            `prop:"command" doc:"A line for the shell. Each % is escaped, unless it is already."`
	Minute        configLine            `prop:"minute" default:"*" doc:"0 to 59, or a list, range or step as in crontab(5)."`
	Hour          configLine            `prop:"hour" default:"*" doc:"0 to 23."`
	Day           configLine            `prop:"day" default:"*" doc:"1 to 31."`
	Month         configLine            `prop:"month" default:"*" doc:"1 to 12, or jan to dec."`
	Weekday       configLine            `prop:"weekday" default:"*" doc:"0 to 7, or a day's name. Both 0 and 7 are Sunday."`
	User          configLine            `prop:"user" default:"root" doc:"Who runs the command."`
	Mailto        *configLine           `prop:"mailto" doc:"MAILTO. An empty string turns mail off."`
	Path          *configLine           `prop:"path" doc:"PATH."`
	Home          *configLine           `prop:"home" doc:"HOME."`
	Shell         *configLine           `prop:"shell,trim" doc:"SHELL."`
	Environment   map[string]configLine `prop:"environment" doc:"Further variables."`
	TimeOut       map[string]configLine `prop:"time_out" doc:"Run the command under timeout(1). The keys are duration, signal, kill-after, foreground and preserve-status."`
	EscapePercent bool                  `prop:"escape_percent" default:"true" doc:"With false, command is written as it is, as in Chef. cron then ends it at a bare %, and gives it the rest as input."`
	adoption
}

var (
	cronMonths = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	cronDays   = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

// cronField is one of the five fields of a schedule. The first of names stands for the number least.
type cronField struct {
	property    string
	text        configLine
	least, most int
	names       []string
}

func (f cronField) number(text string) (int, bool) {
	if i := slices.IndexFunc(f.names, func(name string) bool { return name == text || name[:3] == text }); i >= 0 {
		return f.least + i, true
	}
	n, err := strconv.ParseUint(text, 10, 8)
	return int(n), err == nil && f.least <= int(n) && int(n) <= f.most
}

// spell checks the field, since one bad line makes cron ignore a file, and shortens its names.
func (f cronField) spell() (string, error) {
	text := strings.ToLower(string(f.text))
	for item := range strings.SplitSeq(text, ",") {
		span, step, stepped := strings.Cut(item, "/")
		first, last, ranged := strings.Cut(span, "-")
		from, fromOK := f.number(first)
		to, toOK := f.number(last)
		every, _ := strconv.ParseUint(step, 10, 8)
		spanOK := span == "*" || fromOK && (ranged && toOK && from <= to || !ranged && !stepped)
		if !spanOK || stepped && every == 0 {
			return "", fmt.Errorf("%s must be *, or numbers from %d to %d as in 1,3-5 or */2, not %q", f.property, f.least, f.most, f.text)
		}
	}
	for _, name := range f.names {
		text = strings.ReplaceAll(text, name, name[:3])
	}
	return text, nil
}

func (c *cronJob) schedule(property, predefined string) (string, error) {
	var fields []string
	for _, field := range []cronField{
		{"minute", c.Minute, 0, 59, nil}, {"hour", c.Hour, 0, 23, nil}, {"day", c.Day, 1, 31, nil},
		{"month", c.Month, 1, 12, cronMonths}, {"weekday", c.Weekday, 0, 7, cronDays},
	} {
		text, err := field.spell()
		if err != nil {
			return "", err
		} else if predefined != "" && text != "*" {
			return "", fmt.Errorf("%s leaves no room for %s; give one or the other", property, field.property)
		}
		fields = append(fields, text)
	}
	return cmp.Or(predefined, strings.Join(fields, " ")), nil
}

func (c *cronJob) variables(randomDelay *configLine) (string, error) {
	all := map[string]configLine{}
	maps.Copy(all, c.Environment)
	for name, given := range map[string]*configLine{"MAILTO": c.Mailto, "PATH": c.Path, "HOME": c.Home, "SHELL": c.Shell, "RANDOM_DELAY": randomDelay} {
		if given != nil {
			all[name] = *given
		}
	}
	var lines strings.Builder
	for _, name := range value.Keys(all) {
		text := string(all[name])
		if !isPlainWord(name, "_") || name[0] <= '9' {
			return "", fmt.Errorf("%q cannot name an environment variable", name)
		}
		// cron strips blanks and one pair of quotes, and has no escapes.
		if text == "" || strings.TrimSpace(text) != text || text[0] == '"' || text[0] == '\'' {
			quote := `"`
			if strings.Contains(text, quote) {
				quote = "'"
			}
			if strings.Contains(text, quote) {
				return "", fmt.Errorf("cron cannot take the mix of quotes in %s; set it in the command", name)
			}
			text = quote + text + quote
		}
		lines.WriteString(name + "=" + text + "\n")
	}
	return lines.String(), nil
}

func (c *cronJob) command() (string, error) {
	if len(c.TimeOut) == 0 {
		return string(c.Command), nil
	}
	args := []string{"timeout"}
	for _, key := range value.Keys(c.TimeOut) {
		switch given := string(c.TimeOut[key]); key {
		case "duration":
		case "signal", "kill-after":
			args = append(args, "--"+key+"="+given)
		case "foreground", "preserve-status":
			if given == "true" {
				args = append(args, "--"+key)
			}
		default:
			return "", fmt.Errorf("time_out has no key %q; it takes duration, signal, kill-after, foreground and preserve-status", key)
		}
	}
	duration := string(c.TimeOut["duration"])
	if !isPlainWord(duration, ".") {
		return "", errors.New(`time_out needs a duration, such as "10m"`)
	}
	return showWords(append(args, duration)) + " " + string(c.Command), nil
}

// escapePercent keeps cron from taking % for the end of the command.
func escapePercent(line string) string {
	var out []byte
	escaped := false
	for _, c := range []byte(line) {
		if c == '%' && !escaped {
			out = append(out, '\\')
		}
		out, escaped = append(out, c), c == '\\' && !escaped
	}
	return string(out)
}

// entry gives the lines of the variables and then the job's own, without a final line break. property
// is the one that gave predefined. beforeCommand follows the schedule: in /etc/cron.d it holds the user.
func (c *cronJob) entry(property, predefined string, randomDelay *configLine, beforeCommand string) (string, error) {
	const longestCommand = 998
	schedule, err1 := c.schedule(property, predefined)
	variables, err2 := c.variables(randomDelay)
	line, err3 := c.command()
	if c.EscapePercent {
		line = escapePercent(line)
	}
	if len(line) > longestCommand {
		err3 = fmt.Errorf("command is longer than the %d bytes that cron reads; put it in a script", longestCommand)
	}
	return variables + schedule + beforeCommand + line, cmp.Or(err1, err2, err3)
}

func (c *cronJob) needCommand(action string) error {
	if action != actionDelete && strings.TrimSpace(string(c.Command)) == "" {
		return errors.New("command is missing or empty; give the line that cron is to run")
	}
	return nil
}
