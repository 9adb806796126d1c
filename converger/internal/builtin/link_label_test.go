package builtin

import (
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/host"
)

func TestAReplacedLinkKeepsItsLabelAndOwner(t *testing.T) {
	needRoot(t)
	const attribute, label = "security.selinux", "system_u:object_r:locale_t:s0"
	declare := func(d declared) func(*run) error {
		return func(r *run) error {
			_, err := r.apply(d)
			return err
		}
	}
	relink := declare(declared{"link", "l", props{"to": "Tokyo"}})
	const oldLink, isRelinked = "ln -s UTC l; chown -h 65534:65534 l", `is "$(readlink l) $(stat -c %u:%g l)" "Tokyo 65534:65534"`
	for about, c := range map[string]struct {
		setup, check string
		replace      func(*run) error
	}{
		"link":           {oldLink, isRelinked, relink},
		"link over file": {"touch l", "is $(readlink l) Tokyo", relink},
		"file over link": {oldLink, "test -f l", declare(declared{"file", "l", props{"force_unlink": true, "manage_symlink_source": false}})},
		"archive": {"ln -s Tokyo l; tar cf a l; rm l; " + oldLink, isRelinked,
			declare(declared{"archive_file", "a", props{"destination": ".", "overwrite": true}})},
		"rollback": {oldLink, isRelinked, func(r *run) error {
			steps, err := (&Restoration{Path: "l", To: host.Image{Kind: host.Symlink, Target: "Tokyo", UID: 65534, GID: 65534}}).Plan(r.Context, "")
			if err != nil {
				return err
			}
			return steps[0].Apply()
		}},
		"failed transaction": {oldLink, `is "$(readlink l) $(stat -c %u l)" "UTC 65534"`, func(r *run) error {
			mark := r.Host.Begin("journal", host.Header{}, func() host.Author { return host.Author{} })
			if err := relink(r); err != nil {
				return err
			}
			_, err := r.Host.Abort(mark)
			return err
		}},
	} {
		t.Run(about, func(t *testing.T) {
			sandbox(t, c.setup)
			if err := unix.Lsetxattr("l", attribute, []byte(label), 0); err != nil {
				t.Skip("labels cannot be set here: ", err)
			}
			must(t, c.replace(newRun(t)))
			sh(t, c.check)
			var found [100]byte
			length, err := unix.Lgetxattr("l", attribute, found[:])
			must(t, err)
			if got := unix.ByteSliceToString(found[:length]); got != label {
				t.Errorf("the label is %q", got)
			}
		})
	}
}
