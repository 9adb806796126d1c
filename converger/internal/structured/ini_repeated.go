package structured

import (
	"slices"
	"strings"

	"agentd/converger/value"
)

// repetition is what a repeated header means. It either reopens its section, as in smb.conf, or
// starts another record, as in WireGuard's files. The text does not say which, so the well-known
// names are listed, and any other is judged by its look. The values rise with the evidence for records.
type repetition int

const (
	// reopened has a name, or is in a file, of a program that is known to merge sections.
	reopened repetition = iota
	// perhapsReopened has no key that is under all its headers.
	perhapsReopened
	// perhapsRecords has such a key.
	perhapsRecords
	// likelyRecords has such a key with different values, and no other section between its headers.
	likelyRecords
	// knownRecords has one of recordNames.
	knownRecords
)

var (
	// recordNames are those of WireGuard and systemd-networkd.
	recordNames = strings.Fields(`Peer WireGuardPeer Address Route RoutingPolicyRule NextHop Neighbor
		IPv6AddressLabel IPv6Prefix IPv6RoutePrefix IPv6PREF64Prefix DHCPServerStaticLease BridgeFDB BridgeMDB BridgeVLAN
		SR-IOV L2TPSession MACsecReceiveChannel MACsecTransmitAssociation MACsecReceiveAssociation
		HierarchyTokenBucketClass DeficitRoundRobinSchedulerClass QuickFairQueueingClass`)
	// reopenedNames are the usual names for a program's own settings, and those of systemd, PHP and git.
	reopenedNames = strings.Fields(`global Global general General main Main default defaults DEFAULT options
		Journal Manager Login Resolve Time Sleep Coredump Match Link Network NetDev DHCP DHCPv4 DHCPv6 DHCPServer Interface
		Date Session opcache xdebug www
		core user alias include safe credential http push pull init color diff merge`)
)

func (b *iniBody) repetitionOf(name string, s value.Section) repetition {
	if s.Separate {
		return knownRecords
	} else if s.Records == nil || b.isReopened(name) {
		return reopened
	}
	kind := perhapsReopened
	for key, holders := range holdersOfKeys(s.Records) {
		if len(holders) < len(s.Records) {
			continue
		}
		if kind = perhapsRecords; !agree(s.Records, holders, key) && standTogether(b.sections[name]) {
			return likelyRecords
		}
	}
	return kind
}

func (b *iniBody) isReopened(name string) bool {
	return isMySQLSection(name) || slices.Contains(reopenedNames, name) || isGitSubsection(name) || b.knownProgram
}

func isGitSubsection(name string) bool {
	section, _, hasSubsection := strings.Cut(name, ` "`)
	return hasSubsection && slices.Contains(strings.Fields("remote branch url credential http filter diff merge color includeIf submodule"), section)
}

// agree reports whether these records all give a key the same value.
func agree(records []value.Section, holders []int, key string) bool {
	return !slices.ContainsFunc(holders, func(i int) bool { return !sameInINI(records[i].Fields[key], records[holders[0]].Fields[key]) })
}

// standTogether is also true of sections that a block has yet to add, which are written together.
func standTogether(sections []*iniSection) bool {
	return len(sections) == 0 || sections[len(sections)-1].place-sections[0].place == len(sections)-1
}
