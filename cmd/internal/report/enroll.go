package report

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"agentd/cmd/internal/enroll"
)

// FleetKeys says what to do with the files of `fleet setup`.
func (o *Output) FleetKeys(keys enroll.Keys) {
	o.Say("The fleet's key is " + keys.Key + ". Back it up, and keep it off the server and the nodes.")
	o.Say("1. Copy " + keys.ServerConfig + " to the server, include it in its configuration, and restart it.")
	o.Say("2. Set AGENTD_NATS_CREDENTIALS=" + keys.Credentials + ", and run `agent fleet init`.")
	o.Say("3. Run `agent fleet enroll NODE` for each host.")
}

// Enrolled shows what `fleet enroll` did. toCopy says that the node's files are in a folder on this machine.
func (o *Output) Enrolled(r *enroll.Result, toCopy bool) {
	changed := len(r.Added)+len(r.Replaced) > 0
	switch {
	case r.Folder == "": // the error says how far it got
	case !changed && len(r.Lists) == 0:
		o.Say(r.Node + " is enrolled, and has all that it needs in " + r.Folder + ".")
	default:
		o.Say("Enrolled " + r.Node + ", in " + r.Folder + ".")
	}
	if len(r.Added) > 0 {
		o.Say("  added     " + strings.Join(r.Added, ", "))
	}
	if len(r.Replaced) > 0 {
		o.Say("  replaced  " + strings.Join(r.Replaced, ", "))
	}
	o.recipients(r, "Its key is now in ")
	if r.Unlisted {
		o.Say("The repo has no secrets/recipients.txt. Once it has, enroll the node again, or add its key there: " + r.Recipient)
	}
	if changed && toCopy {
		o.Say("Move that folder's files to /etc/agentd on the host, as root's own. If it has an agentd.yaml, add these settings to it.")
	} else if changed {
		o.Say(sequelText(r.Sequel))
	}
}

func sequelText(s enroll.Sequel) string {
	switch s {
	case enroll.NeedsNothing:
		return "The host's daemon needs no reload."
	case enroll.ReloadsItself:
		return "The host's daemon has no run list, so it reads the new settings by itself."
	case enroll.ConvergesNow:
		return "The host's daemon had no run list, so it reads the new settings by itself and converges the host now."
	case enroll.ConvergesOnResume:
		return "The host is paused. After `agent resume` there, its daemon reads the new settings and converges it."
	default:
		return "If the host's daemon is running, reload it: systemctl reload agentd"
	}
}

// Retired shows what `fleet retire` did.
func (o *Output) Retired(r *enroll.Result, repo string) {
	o.Say("Retired " + r.Node + ": the server no longer admits it.")
	o.recipients(r, "Its key is out of ")
	if len(r.Lists)+len(r.Rotate) == 0 {
		o.Say("No list of recipients in " + repo + " was changed. If that is not your repo, go to yours and retire the node again.")
	}
	for _, extension := range []string{".json", ".yaml", ".yml"} {
		name := filepath.Join("nodes", r.Node+extension)
		if _, err := os.Lstat(filepath.Join(repo, name)); err == nil {
			o.Say("Delete " + name + ", or plans and `agent fleet status` will still count it.")
		}
	}
}

func (o *Output) recipients(r *enroll.Result, lead string) {
	if len(r.Lists) > 0 {
		o.Say(lead + strings.Join(r.Lists, " and ") + ", with " + english.Plural(len(r.Rekeyed), "secret", "") + " encrypted again. Commit and publish that.")
	}
	for _, list := range r.OtherKeys {
		o.Say("Warning: " + list + " keeps another key under `# node " + r.Node + "`, which can still open secrets. " +
			"If it was that host's, delete it, run `agent secret rekey`, and rotate the secrets.")
	}
	if len(r.Rotate) > 0 {
		o.Say("Rotate these secrets, since their earlier files still open with the key that was taken out:")
	}
	for _, name := range r.Rotate {
		o.Say("  " + name)
	}
}
