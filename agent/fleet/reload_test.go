package fleet

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

// A server subscribes to the service imports of an account that a reload adds only at the next reload.
func TestANodeThatAReloadAddedIsToldWhatToDo(t *testing.T) {
	t.Parallel()
	f := configuredFleet(t)
	check(t, f.server.Configure(accountsConfig("web1", "new")))
	f.credentials["new"] = []byte("new:pw")
	try := func() (pull, report error) {
		check(t, f.server.Reload())
		node := connect(t, f.as("new"), "new")
		_, pull = node.conn.Request(ReadReleases, []byte(`{"seq": 1}`), Patience)
		_, report = node.sendStatus(t.Context(), Patience, Status{Health: Healthy})
		return node.Explain(pull), report
	}
	// A later server may have no such fault.
	if pull, report := try(); pull != nil {
		for _, err := range []error{pull, report} {
			if err == nil || !strings.Contains(err.Error(), "reload it once more") {
				t.Errorf("got %v", err)
			}
		}
	}
	pull, report := try()
	check(t, pull)
	check(t, report)

	if err := f.operator.Explain(nats.ErrNoResponders); !strings.Contains(err.Error(), "has JetStream, but not for this account") {
		t.Errorf("an operator is told: %v", err)
	}
}
