package simulate

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// DefaultPlatform is the one whose stock facts a node has unless it is given others.
const DefaultPlatform = "debian-12"

// platform is a release of a distribution, as its /etc/os-release describes it.
type platform struct {
	name, kernel, osRelease string
	// facts gathers them once.
	facts func() (map[string]any, error)
}

// platforms has the commonest release of each distribution first.
var platforms = sync.OnceValue(func() []*platform {
	all := []*platform{
		debian("12", "bookworm", "6.1.0-37-amd64"),
		debian("11", "bullseye", "5.10.0-35-amd64"),
		debian("13", "trixie", "6.12.41+deb13-amd64"),
		ubuntu("24.04", "24.04.2 LTS", "Noble Numbat", "6.8.0-60-generic"),
		ubuntu("22.04", "22.04.5 LTS", "Jammy Jellyfish", "5.15.0-141-generic"),
	}
	for _, el := range []struct{ version, kernel, rocky, alma, rhel, rhelLike string }{
		{"9.6", "5.14.0-570.17.1.el9_6.x86_64", "Blue Onyx", "Sage Margay", "Plow", "fedora"},
		{"8.10", "4.18.0-553.el8_10.x86_64", "Green Obsidian", "Cerulean Leopard", "Ootpa", "fedora"},
		{"10.0", "6.12.0-55.12.1.el10_0.x86_64", "Red Quartz", "Purple Lion", "Coughlan", "centos fedora"},
	} {
		all = append(all,
			enterprise("rocky", "Rocky Linux", "rhel centos fedora", el.version, el.rocky, el.kernel),
			enterprise("almalinux", "AlmaLinux", "rhel centos fedora", el.version, el.alma, el.kernel),
			enterprise("rhel", "Red Hat Enterprise Linux", el.rhelLike, el.version, el.rhel, el.kernel))
	}
	all = append(all,
		centosStream("9", "9", "5.14.0-590.el9.x86_64"), centosStream("10", "10 (Coughlan)", "6.12.0-95.el10.x86_64"),
		&platform{name: "fedora-42", kernel: "6.14.0-63.fc42.x86_64", osRelease: `NAME="Fedora Linux"
VERSION="42 (Server Edition)"
ID=fedora
VERSION_ID=42
VERSION_CODENAME=""
PLATFORM_ID="platform:f42"
PRETTY_NAME="Fedora Linux 42 (Server Edition)"`},
		&platform{name: "amazon-2023", kernel: "6.1.140-154.222.amzn2023.x86_64", osRelease: `NAME="Amazon Linux"
VERSION="2023"
ID="amzn"
ID_LIKE="fedora"
VERSION_ID="2023"
PLATFORM_ID="platform:al2023"
PRETTY_NAME="Amazon Linux 2023"`})
	for _, p := range all {
		p.facts = sync.OnceValues(p.gather)
	}
	return all
})

func debian(version, codename, kernel string) *platform {
	return &platform{name: "debian-" + version, kernel: kernel, osRelease: fmt.Sprintf(`PRETTY_NAME="Debian GNU/Linux %[1]s (%[2]s)"
NAME="Debian GNU/Linux"
VERSION_ID="%[1]s"
VERSION="%[1]s (%[2]s)"
VERSION_CODENAME=%[2]s
ID=debian`, version, codename)}
}

func ubuntu(version, point, title, kernel string) *platform {
	codename := strings.ToLower(strings.Fields(title)[0])
	return &platform{name: "ubuntu-" + version, kernel: kernel, osRelease: fmt.Sprintf(`PRETTY_NAME="Ubuntu %[2]s"
NAME="Ubuntu"
VERSION_ID="%[1]s"
VERSION="%[2]s (%[3]s)"
VERSION_CODENAME=%[4]s
ID=ubuntu
ID_LIKE=debian
UBUNTU_CODENAME=%[4]s`, version, point, title, codename)}
}

func enterprise(id, title, like, version, codename, kernel string) *platform {
	major, _, _ := strings.Cut(version, ".")
	return &platform{name: id + "-" + major, kernel: kernel, osRelease: fmt.Sprintf(`NAME="%[2]s"
VERSION="%[4]s (%[5]s)"
ID="%[1]s"
ID_LIKE="%[3]s"
VERSION_ID="%[4]s"
PLATFORM_ID="platform:el%[6]s"
PRETTY_NAME="%[2]s %[4]s (%[5]s)"`, id, title, like, version, codename, major)}
}

func centosStream(version, title, kernel string) *platform {
	return &platform{name: "centos-stream-" + version, kernel: kernel, osRelease: fmt.Sprintf(`NAME="CentOS Stream"
VERSION="%[2]s"
ID="centos"
ID_LIKE="rhel fedora"
VERSION_ID="%[1]s"
PLATFORM_ID="platform:el%[1]s"
PRETTY_NAME="CentOS Stream %[2]s"`, version, title)}
}

// CheckPlatform returns an error that lists the platforms, unless name is one of them.
func CheckPlatform(name string) error {
	_, err := findPlatform(name)
	return err
}

func findPlatform(name string) (*platform, error) {
	var names []string
	for _, p := range platforms() {
		if p.name == name {
			return p, nil
		}
		names = append(names, p.name)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("there is no platform %q; choose one of %s", name, strings.Join(names, ", "))
}

// mostLike returns the platform that agrees best with some facts. Among equals it prefers the chosen one.
func mostLike(facts map[string]any, chosen *platform) *platform {
	if textAt(facts, "platform") == "" && textAt(facts, "platform_family") == "" {
		if textAt(facts, "platform_version") == "" {
			return chosen
		}
		// A version alone means that release of the chosen distribution, with its codename.
		stock, _ := chosen.facts()
		facts = merged(facts, map[string]any{"platform": stock["platform"]})
	}
	major := func(facts map[string]any) string {
		number, _, _ := strings.Cut(textAt(facts, "platform_version"), ".")
		return number
	}
	likeness := func(p *platform) (score int) {
		stock, _ := p.facts() // the caller reports the error of the one that is returned
		if textAt(stock, "platform") == textAt(facts, "platform") {
			score += 4
		}
		if textAt(stock, "platform_family") == textAt(facts, "platform_family") {
			score += 2
		}
		if score > 0 && major(stock) == major(facts) {
			score++
		}
		return score
	}
	// Of several that are equal, MaxFunc returns the first.
	return slices.MaxFunc(slices.Concat([]*platform{chosen}, platforms()), func(a, b *platform) int { return likeness(a) - likeness(b) })
}
