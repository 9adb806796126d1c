package facts

import (
	"reflect"
	"testing"
)

func TestFactsThatCookbooksRead(t *testing.T) {
	f := fixture(files{
		"/etc/os-release": "ID=rocky\n", "/etc/hostname": "# set by hand\nweb1.example.com\n", "/etc/shells": "# valid\n/bin/sh\n\n/bin/bash\n",
		"/etc/passwd": "root:x:0:10::/root:/bin/sh\n", "/etc/group": "root:x:0:\nwheel:x:10:\n",
		"/sys/block/sda/size": "2048\n", "/sys/block/sda/queue/rotational": "0\n",
	})
	for key, want := range map[string]any{
		"base_platform": "redhat", "static_hostname": "web1.example.com", "root_group": "wheel", "shells": []any{"/bin/sh", "/bin/bash"},
		"block_device": map[string]any{"sda": map[string]any{"size": "2048", "rotational": "0"}},
	} {
		if got, _, err := f.Named(key); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %v, %v; want %v", key, got, err, want)
		}
	}
	f.Given(map[string]any{"platform": "ubuntu", "platform_family": "debian"})
	if got, _, _ := f.Named("base_platform"); got != "ubuntu" {
		t.Errorf("with saved facts of Ubuntu, base_platform is %v", got)
	}
}
