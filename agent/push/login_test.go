package push

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoginsThatSSHDRefusesAreFew(t *testing.T) {
	for message, isRefusal := range map[string]bool{
		"al@web1: Permission denied (publickey).":                                        true,
		"Connection closed by 192.0.2.1 port 22":                                         true,
		"Host key verification failed.":                                                  true,
		"Received disconnect from 192.0.2.1 port 22:2: Too many authentication failures": true,
		"ssh: connect to host web1 port 22: Connection refused":                          false,
		"kex_exchange_identification: read: Connection reset by peer":                    false,
	} {
		synctest.Test(t, func(t *testing.T) {
			const window = 30 * time.Second
			ctx, cancel := context.WithTimeout(t.Context(), window)
			defer cancel()
			tries := 0
			err := retry(ctx, window, func(context.Context) error { tries++; return errors.New(message) })
			if err == nil || isRefusal && tries != 3 || !isRefusal && tries < 10 {
				t.Errorf("%q was tried %d times, and gave %v", message, tries, err)
			}
		})
	}
}
