package systemd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

const (
	busName = "org.freedesktop.systemd1"
	busRoot = "/org/freedesktop/systemd1"
	// busTimeout is how long an answer may take before systemctl is asked instead.
	busTimeout = time.Second
)

// bus reads from systemd's private socket, which needs root but no D-Bus daemon. It is only a
// short cut: whatever it cannot answer is put to systemctl, whose errors are the ones reported.
type bus struct {
	conn *dbus.Conn
	// unusable means that there is no use in trying to connect.
	unusable bool
}

// bus is unusable for a user's manager, and on any machine but this one, whose socket it would be.
func (m Manager) bus() *bus {
	if sys := m.Host.System; m.User != "" || !system.IsLocal(sys) || sys.Self().UID != 0 {
		return &bus{unusable: true}
	}
	return host.Kept[bus](m.Host)
}

// open connects for as long as ctx lasts.
func (b *bus) open(ctx context.Context) bool {
	if b.conn != nil && b.conn.Connected() {
		return true
	}
	if b.unusable {
		return false
	}
	conn, err := dbus.Dial("unix:path=/run/systemd/private", dbus.WithContext(ctx))
	if err == nil {
		watchdog := time.AfterFunc(busTimeout, func() { conn.Close() })
		defer watchdog.Stop()
		if err = conn.Auth([]dbus.Auth{dbus.AuthExternal("0")}); err != nil {
			conn.Close()
		}
	}
	b.conn, b.unusable = conn, err != nil
	return !b.unusable
}

// properties sends all its questions before it waits, and spells the answers as systemctl show does.
func (b *bus) properties(ctx context.Context, unit string, names []string) (map[string]string, bool) {
	if !b.open(ctx) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	object, calls := b.conn.Object(busName, objectPath(unit)), make([]*dbus.Call, len(names))
	for i, name := range names {
		calls[i] = object.GoWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, nil, busName+".Unit", name)
	}
	found := make(map[string]string, len(names))
	for i, call := range calls {
		var answer dbus.Variant
		if (<-call.Done).Store(&answer) != nil {
			return nil, false
		}
		switch v := answer.Value().(type) {
		case string:
			found[names[i]] = v
		case []string:
			found[names[i]] = strings.Join(v, " ")
		case bool:
			if v {
				found[names[i]] = yes
			}
		}
	}
	return found, true
}

// fileState asks the manager, since a unit's own UnitFileState may date from the last reload.
func (b *bus) fileState(ctx context.Context, unit string) (state string, ok bool) {
	if !b.open(ctx) {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	err := b.conn.Object(busName, busRoot).CallWithContext(ctx, busName+".Manager.GetUnitFileState", 0, unit).Store(&state)
	return state, err == nil
}

func objectPath(unit string) dbus.ObjectPath {
	escaped := []byte(busRoot + "/unit/")
	for i, c := range []byte(unit) {
		if isAlphanumeric(rune(c)) && (i > 0 || c > '9') {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "_%02x", c)
		}
	}
	return dbus.ObjectPath(escaped)
}
