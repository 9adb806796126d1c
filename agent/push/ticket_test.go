package push

import (
	"strconv"
	"sync"
	"testing"
	"time"
)

func TestALateConfirmationAndTheTimeoutAgree(t *testing.T) {
	folder := t.TempDir()
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			ticket := ticket{Folder: folder, Token: strconv.Itoa(i)}
			if err := ticket.create(); err != nil || ticket.move(waiting, confirmed) || !ticket.move(running, waiting) {
				t.Errorf("a ticket must be confirmable only once its run has ended: %v", err)
			}
			verdict := make(chan error)
			go func() { verdict <- ticket.await(t.Context(), ticketPollEvery/2) }()
			time.Sleep(ticketPollEvery * time.Duration(i) / 20)
			ticket.move(waiting, confirmed)
			seen, err := ticket.read()
			if why := <-verdict; err != nil || (why == nil) != (seen.Phase == confirmed) {
				t.Errorf("the login saw %q (%v), and the run %v", seen.Phase, err, why)
			}
		})
	}
	all.Wait()
}
