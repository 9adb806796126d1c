package fleet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func enrolledFleet(t *testing.T) (*guardedFleet, *Accounts) {
	f := &guardedFleet{t: t, server: newServer(t), credentials: map[string][]byte{}}
	authority, err := ParseAuthority(NewAuthority())
	check(t, err)
	config, err := authority.ServerConfig(t.TempDir())
	check(t, err)
	check(t, f.server.Start(config))
	f.credentials["ops"], err = authority.OperatorCredentials()
	check(t, err)
	accounts, err := authority.Accounts(t.Context(), Settings{URL: f.server.URL()})
	check(t, err)
	t.Cleanup(accounts.Close)
	for _, node := range guardedNodes {
		f.credentials[node] = issue(t, accounts, node)
	}
	return f.init(), accounts
}

func issue(t *testing.T, accounts *Accounts, node string) []byte {
	account, err := accounts.Find(t.Context(), node)
	check(t, err)
	credentials, err := account.Issue()
	check(t, err)
	check(t, accounts.Save(t.Context(), account))
	return credentials
}

func TestRetiringCutsANodeOffForGood(t *testing.T) {
	t.Parallel()
	f, accounts := enrolledFleet(t)
	check(t, f.server.Reload())
	old, dropped := f.as("web1"), make(chan struct{})
	live, err := Connect(t.Context(), old, "web1", nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(dropped) }))
	check(t, err)
	defer live.Close()
	neighbour := connect(t, f.as("web1.example.com"), "web1.example.com")

	account, err := accounts.Find(t.Context(), "web1")
	check(t, err)
	account.Retire()
	check(t, accounts.Save(t.Context(), account))
	select {
	case <-dropped:
	case <-time.After(Patience):
		t.Fatal("the connection is still open")
	}
	isRefused := func(when string) {
		if _, err := Connect(t.Context(), old, "web1"); !errors.Is(err, nats.ErrAuthorization) || !strings.Contains(err.Error(), "retired") {
			t.Errorf("%s: %v", when, err)
		}
	}
	isRefused("once retired")
	_, err = neighbour.sendStatus(t.Context(), Patience, Status{Health: Healthy})
	check(t, err)

	f.credentials["web1"] = issue(t, accounts, "web1")
	_, err = connect(t, f.as("web1"), "web1").sendStatus(t.Context(), Patience, Status{Health: Healthy})
	check(t, err)
	isRefused("once the name is enrolled again")
}

// Servers know accounts by these keys, so a change would shut every enrolled node out.
func TestDerivedKeysStayTheSame(t *testing.T) {
	a, err := ParseAuthority([]byte("\ufeff# remark\r\nAGENTD-FLEET-SECRET-KEY-" + strings.Repeat("A", 43) + "\r\n"))
	check(t, err)
	got := a.operator().public[:12] + " " + a.systemAccount().public[:12] + " " + a.DataAccount()[:12] + " " + a.nodeAccount("web1").public[:12]
	if want := "OCOPFZUU4EGR ACGBHDG7U53H ADYCNS66ZNIJ ACQCMXVTRVGA"; got != want {
		t.Errorf("got %s", got)
	}
}
