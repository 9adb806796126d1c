package funcs_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

// The expected values are those of Ruby's File and Digest, and of Python's ipaddress.
func TestModules(t *testing.T) {
	cases := []compiletest.Case{
		{Name: "join", Recipe: `info(p.join("/a/", "/b", "c"), p.join("a", ""), p.join("", "a"), p.expand("../k", "/a/b"), p.expand("/k", "/a"), p.clean("a//./b/"))`, Log: "/a/b/c a/ /a /a/k /k a/b"},
		{Name: "basename", Recipe: `info(p.basename("/a/b/"), p.basename("/"), p.basename("a/b.keys", ".keys"), p.basename("b.tar.gz", ".*"), p.basename("b", "b"))`, Log: "b / b b.tar b"},
		{Name: "dirname", Recipe: `info(p.dirname("/a/b/"), p.dirname("a"), p.dirname("/a"), [p.extension("a.tar.gz"), p.extension(".profile")])`, Log: `/a . / [".gz", ""]`},
		{Name: "repeated slashes", Recipe: `info(p.join("a//", "/b"), p.join("a", "//b"), p.dirname("///a"))`, Log: "a/b a//b /"},
		{Name: "null in a path", Recipe: `p.join("a", null)`, Error: "path.join: argument 2 must be a string"},
		{Name: "hash", Recipe: `info(h.md5("abc"), h.sha1("abc")[:8], h.sha256("abc")[:8], h.sha512("abc")[:8])`, Log: "900150983cd24fb0d6963f7d28e17f72 a9993e36 ba7816bf ddaf35a1"},
		{Name: "IPv4", Recipe: `n := "10.1.2.3/255.255.252.0"; info(a.host(n), a.prefix(n), a.network(n), a.subnet(n), a.netmask(n), a.broadcast(n), a.nth(n, 257), a.version(n), a.private(n), a.reverse(n))`, Log: "10.1.2.3 22 10.1.0.0 10.1.0.0/22 255.255.252.0 10.1.3.255 10.1.1.1 4 true 3.2.1.10.in-addr.arpa"},
		{Name: "IPv6", Recipe: `n := "2001:DB8:0::5/64"; info(a.host(n), a.netmask(n), a.nth(n, -2), a.version(n), a.prefix("::1"))`, Log: "2001:db8::5 ffff:ffff:ffff:ffff:: 2001:db8::ffff:ffff:ffff:fffe 6 128"},
		{Name: "contains", Recipe: `n := "10.0.0.0/8"; info(a.contains(n, "10.9.0.1"), a.contains(n, "10.0.0.0/7"), a.contains(n, "::1"), a.valid("010.0.0.1"), a.valid(null), a.valid("10.0.0.1/255.0.255.0"))`, Log: "true false false false false false"},
		{Name: "no address", Recipe: `a.network("web1")`, Error: `address.network: "web1" is not an IP address`},
		{Name: "outside the network", Recipe: `a.nth("10.0.0.0/30", 4)`, Error: "has 4 addresses"},
		{Name: "in a template", Recipe: `info(lookup("template", "t.j2"))`, Repo: compiletest.Files{"cookbooks/app/templates/t.j2": `{{ "10.0.0.9/24" | ip_nth(1) }}`}, Log: "10.0.0.1"},
	}
	for i := range cases {
		cases[i].Recipe = `p := import("path"); h := import("hash"); a := import("address"); ` + cases[i].Recipe
	}
	compiletest.Check(t, cases)
}
