package agent

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"
	"time"

	"agentd/agent/internal/versions"
	"agentd/converger/event"
)

// longestGitLook bounds the wait for git, since the commit is only a note.
const longestGitLook = 5 * time.Second

// CurrentOperator is the person behind this process, also behind sudo, with the commit that repo has checked out.
// That takes git, so it is not for unattended runs. An empty repo gives no commit.
func CurrentOperator(repo string) *event.Operator {
	name := "uid " + strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	o := &event.Operator{User: cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("DOAS_USER"), name)}
	o.Machine, _ = os.Hostname() // the user's name is enough without it
	if repo != "" {
		ctx, cancel := context.WithTimeout(context.Background(), longestGitLook)
		defer cancel()
		o.Commit, o.Modified = versions.Head(ctx, repo)
	}
	return o
}
