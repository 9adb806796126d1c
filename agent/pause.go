package agent

import (
	"fmt"
	"time"

	"agentd/agent/fleet"
	"agentd/state"
)

// DefaultRunTimeout bounds a run that nobody watches, unless the settings do.
const DefaultRunTimeout = time.Hour

const pauseNote state.Note[Pause] = "pause.json"

// Pause holds off unattended runs. It is also the error of a run that it held off.
// Its Until is zero if it lasts until it is lifted.
type Pause fleet.Pause

func (p *Pause) Error() string {
	text := "paused by " + p.By + " until `agent resume`"
	if !p.Until.IsZero() {
		text = "paused by " + p.By + " until " + p.Until.Local().Format(time.DateTime+" MST")
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// ReadPause returns the pause that is in force, or nil. After an error nothing unattended may run.
func ReadPause(stateDir string) (*Pause, error) {
	pause, err := pauseNote.Read(stateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether runs are paused: %w; `agent pause` or `agent resume`, as the folder's owner, settles it", err)
	}
	if pause == nil || !pause.Until.IsZero() && !time.Now().Before(pause.Until) {
		return nil, nil
	}
	return pause, nil
}

// SetPause replaces any pause. Nil lifts it.
func SetPause(stateDir string, pause *Pause) error {
	if pause == nil {
		return pauseNote.Remove(stateDir)
	}
	return pauseNote.Write(stateDir, pause)
}

// mentionPause tells whoever pushes to a paused host, and cannot see its state, before anything changes.
func (r *run) mentionPause() {
	if isPush := r.settings.Home != ""; !isPush {
		return
	}
	if pause, err := ReadPause(r.settings.StateDir); err != nil {
		r.warn(err.Error())
	} else if pause != nil {
		r.warn("this host is " + pause.Error() + "\nA pause holds off only unattended runs, so this one goes ahead.")
	}
}

// heldOff says why an unattended run may not start.
func (s Settings) heldOff() error {
	if !s.Unattended {
		return nil
	}
	pause, err := ReadPause(s.StateDir)
	if pause != nil {
		return pause
	}
	return err
}
