package builtin

import (
	"fmt"

	"agentd/converger/resource"
)

var cronDType = resource.Define[cronD](resource.Type{
	Name:        "cron_d",
	Description: "A cron job, in a file of its own in /etc/cron.d.",
	Example:     `cron_d("backup", {minute: 30, hour: 2, command: "tar czf /srv/etc-$(date +%F).tgz /etc"})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Write the job's file."},
		{Name: actionCreateIfMissing, Description: "Write the job's file if there is none."},
		{Name: actionDelete, Description: "Delete the job's file."},
	},
})

type cronD struct {
	Name nonEmpty `prop:"cron_name,name" doc:"The file's name: letters, digits, - and _, because cron ignores any other."`
	cronJob
	Predefined  string        `prop:"predefined_value" oneof:"@reboot|@yearly|@annually|@monthly|@weekly|@daily|@midnight|@hourly" doc:"A schedule in place of the five fields."`
	RandomDelay *configLine   `prop:"random_delay" doc:"RANDOM_DELAY, in minutes. Debian's cron ignores it."`
	Comment     string        `prop:"comment" doc:"A comment for the file."`
	Mode        resource.Mode `prop:"mode" default:"0600" doc:"The file's permission bits."`
}

func (c *cronD) Validate() error {
	switch {
	case !isPlainWord(string(c.Name), "-_"):
		return fmt.Errorf("cron would ignore a file named %q; set cron_name to letters, digits, - and _", c.Name)
	case !isPlainWord(string(c.User), `-_.@$\`):
		return fmt.Errorf("user must be a user's name, not %q", c.User)
	case c.Mode&0o133 != 0 || c.Mode&0o400 == 0:
		return fmt.Errorf(`cron may ignore a file of mode %s; use "0600" or "0644"`, c.Mode)
	}
	_, err := c.text()
	return err
}

func (c *cronD) text() (string, error) {
	return c.entry("predefined_value", c.Predefined, c.RandomDelay, " "+string(c.User)+" ")
}

func (c *cronD) file() *file {
	text, _ := c.text() // Validate has seen any error
	f := systemFile("/etc/cron.d/"+string(c.Name), configHeader(c.Comment)+text+"\n")
	f.Mode = &c.Mode
	return f
}

func (c *cronD) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if err := c.needCommand(action); err != nil {
		return nil, err
	}
	return systemFileWants(ctx, c.file(), action)
}

func (c *cronD) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if err := c.needCommand(action); err != nil {
		return nil, err
	}
	f := c.file()
	// This is no error, because a later resource may create the user.
	if _, err := ctx.Host.Users.ID(string(c.User)); err != nil && action != actionDelete && !ctx.Unforeseen {
		warnf(ctx, "cron ignores %s for as long as its user is unknown: %s", f.Path, err)
	}
	if found := c.adoptable(ctx, f.Path); found != "" && sameCronJob(found, *f.Content) {
		f.Content = &found
	}
	return f.Plan(ctx, action)
}
