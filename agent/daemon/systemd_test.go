package daemon

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func TestPingsGoOnInALongRunAndStopInAStuckLoop(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	systemd, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Net: "unixgram", Name: socket})
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	raw, err := systemd.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("NOTIFY_SOCKET", socket)
	t.Setenv("WATCHDOG_USEC", "30000000")
	t.Setenv("WATCHDOG_PID", "")
	// The socket holds few messages, so they are taken out each second.
	pingsInAMinute := func() (pings int) {
		for range 60 {
			time.Sleep(time.Second)
			synctest.Wait()
			_ = raw.Control(func(fd uintptr) {
				for message := make([]byte, 256); ; {
					n, _, err := unix.Recvfrom(int(fd), message, unix.MSG_DONTWAIT)
					if err != nil {
						return
					} else if string(message[:n]) == "WATCHDOG=1" {
						pings++
					}
				}
			})
		}
		return pings
	}
	synctest.Test(t, func(t *testing.T) {
		stop, cancel := context.WithCancel(t.Context())
		defer cancel()
		l := testLoop(t, "@daily", func(Config) runResult { <-stop.Done(); return success() })
		l.load = func() (Config, error) { <-stop.Done(); return Config{}, errors.New("stuck") }
		go l.run(stop)
		if pings := pingsInAMinute(); pings != 6 {
			t.Errorf("%d pings during a run, want 6", pings)
		}
		l.Reload()
		if pings := pingsInAMinute(); pings != 0 {
			t.Errorf("%d pings from a stuck loop", pings)
		}
	})
}
