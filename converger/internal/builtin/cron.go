package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var cronType = resource.Define[cron](resource.Type{
	Name:        "cron",
	Description: "A job in a user's crontab. Its variables hold for the jobs below it too, which cron_d avoids.",
	Example:     `cron("backup", {minute: 30, hour: 2, user: "backup", command: "/usr/local/bin/backup"})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Add the job, or bring it into line. The rest of the crontab stays."},
		{Name: actionDelete, Description: "Take the job out."},
	},
})

// cronMarker is Chef's, so that a job that Chef made is taken over, and does not run twice.
const cronMarker = "# Chef Name: "

type cron struct {
	Name configLine `prop:"cron_name,name" doc:"Names the job, in a comment above it."`
	cronJob
	Time string `prop:"time" oneof:"reboot|yearly|annually|monthly|weekly|daily|midnight|hourly" doc:"A schedule in place of the five fields."`
}

func (c *cron) Validate() error {
	if !isPlainWord(string(c.User), `-_.@$\`) || c.User[0] == '-' {
		return fmt.Errorf("user must be a user's name, not %q", c.User)
	}
	_, err := c.text()
	return err
}

// text is what stands below the marker.
func (c *cron) text() (string, error) {
	var predefined string
	if c.Time != "" {
		predefined = "@" + c.Time
	}
	return c.entry("time", predefined, nil, " ")
}

// job is the text that the action must leave, which is "" for delete.
func (c *cron) job(action string) (string, error) {
	if err := c.needCommand(action); err != nil || action == actionDelete {
		return "", err
	}
	return c.text()
}

func (c *cron) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	job, err := c.job(action)
	return []resource.Want{{Property: "job", Value: job}, {Property: "=crontab", Value: string(c.User) + " " + string(c.Name)}}, err
}

func (c *cron) read(ctx *resource.Context) (string, error) {
	if _, err := ctx.Host.Users.Get(string(c.User)); err != nil {
		return "", err
	} else if !ctx.Host.HasTool("crontab") {
		return "", host.Missing("this host has no crontab program; install cron first, with package")
	}
	tool := host.Tool("crontab", "-u", string(c.User), "-l")
	tool.Env, tool.Whole = map[string]string{"LC_ALL": "C"}, true
	result, err := ctx.Host.Ask(ctx, tool)
	// The user exists, so one that crontab does not know is one that this dry run has only pretended to create.
	if err != nil || result.Status == 1 && (strings.Contains(result.Stderr, "no crontab for") || strings.Contains(result.Stderr, "' unknown")) {
		return "", err
	}
	return result.Stdout, host.Succeeded(tool, result)
}

// replace puts job, or nothing if that is "", in the place of each of the resource's entries.
// An entry is the marker, then any variables, then a schedule. It returns those that it found too,
// and leaves the table as it is if they are right.
func (c *cron) replace(table, job string) (after, found string) {
	marker := strings.TrimSpace(cronMarker + string(c.Name))
	var entry string
	if job != "" {
		entry = marker + "\n" + job + "\n"
	}
	var kept strings.Builder
	var own []string
	inside := false
	for line := range strings.Lines(table) {
		line = strings.TrimSuffix(line, "\n")
		switch text := strings.TrimSpace(line); {
		case text == marker:
			kept.WriteString(entry)
			entry, inside = "", true
		case inside && text != "" && text[0] != '#':
			own, inside = append(own, line), !strings.ContainsAny(text[:1], "0123456789*@-")
		default:
			kept.WriteString(line + "\n")
			inside = false
		}
	}
	if found = strings.Join(own, "\n"); found == job {
		return table, found
	}
	return kept.String() + entry, found
}

func (c *cron) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	job, err := c.job(action)
	if err != nil {
		return nil, err
	}
	crontab := liveSetting{subject: "the crontab of " + string(c.User), read: func(*host.Host) (string, error) { return c.read(ctx) }}
	table, err := crontab.current(ctx.Host)
	if action == actionDelete && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	after, found := c.replace(table, job)
	if c.Adopt && sameCronJob(found, job) {
		after, job = table, found
	}
	noteEdit(ctx, crontab.subject, after, func(table string) (string, error) {
		edited, _ := c.replace(table, job)
		return edited, nil
	})
	if found == job {
		return nil, nil
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: "job", From: found, To: job}},
		Apply:   func() error { return c.write(ctx, after, job) },
		Pretend: func() {
			crontab.pretend(ctx.Host, after)
			ctx.Host.PretendToolFiles("/var/spool/cron")
		},
	}}, nil
}

func (c *cron) write(ctx *resource.Context, table, job string) error {
	tool := host.Tool("crontab", "-u", string(c.User), "-")
	tool.Input = table
	if err := ctx.Host.Do(ctx, tool); err != nil {
		return err
	}
	table, err := c.read(ctx)
	if _, found := c.replace(table, job); err == nil && found != job {
		return fmt.Errorf("crontab succeeded, but the job is not as declared; see crontab -l -u %s", c.User)
	}
	return err
}
