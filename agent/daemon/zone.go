package daemon

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
)

// hostZone follows the host's time zone. time.Local does not, since it is read only once.
type hostZone struct {
	location *time.Location
	data     []byte
	// checked is when the zone was last looked at.
	checked time.Time
}

// zoneFile returns "" if TZ names a zone, which then holds for the life of the process.
func zoneFile() string {
	name, given := os.LookupEnv("TZ")
	if !given {
		return "/etc/localtime"
	} else if path := strings.TrimPrefix(name, ":"); strings.HasPrefix(path, "/") {
		return path
	}
	return ""
}

// refresh reads the zone again, and reports whether it has changed. A file that cannot be used changes nothing.
func (z *hostZone) refresh(now time.Time) (changed bool) {
	z.checked = now
	path := zoneFile()
	if path == "" {
		return false
	}
	data, err := os.ReadFile(path)
	if bytes.Equal(data, z.data) {
		return false
	}
	location := time.UTC // as the C library has it for a host without the file
	if !errors.Is(err, fs.ErrNotExist) {
		if location, err = time.LoadLocationFromTZData("Local", data); err != nil {
			return false
		}
	}
	z.location, z.data = location, data
	return true
}

// in returns t as the host's clock shows it.
func (z *hostZone) in(t time.Time) time.Time {
	if z.location == nil {
		return t.Local()
	}
	return t.In(z.location)
}
