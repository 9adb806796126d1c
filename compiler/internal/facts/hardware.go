package facts

import (
	"cmp"
	"errors"
	"path"
	"strconv"
	"strings"

	"agentd/compiler/internal/hostfs"
)

func (p *probe) cpu() any {
	cpu := map[string]any{}
	var total int64
	sockets, cores := map[string]bool{}, map[[2]string]bool{}
	for block := range strings.SplitSeq(p.read("/proc/cpuinfo"), "\n\n") {
		info := pairs(block, ":")
		number := cmp.Or(info["processor"], info["cpu number"])
		if number == "" {
			continue
		}
		total++
		socket, core := info["physical id"], info["core id"]
		if core == "" {
			// Only x86 lists its topology in cpuinfo.
			topology := "/sys/devices/system/cpu/cpu" + number + "/topology/"
			socket, core = p.peek(topology+"physical_package_id"), cmp.Or(p.peek(topology+"core_id"), number)
		}
		sockets[socket], cores[[2]string{socket, core}] = true, true
		processor := known(map[string]string{
			"vendor_id": info["vendor_id"], "family": info["cpu family"], "model": info["model"], "model_name": info["model name"],
			"stepping": info["stepping"], "mhz": info["cpu MHz"], "cache_size": info["cache size"],
			"physical_id": socket, "core_id": core, "cores": info["cpu cores"],
		})
		processor["flags"] = list(strings.Fields(cmp.Or(info["flags"], info["Features"])))
		cpu[number] = processor
		if total == 1 {
			for _, key := range []string{"vendor_id", "model_name", "flags"} {
				if v, ok := processor[key]; ok {
					cpu[key] = v
				}
			}
		}
	}
	if total == 0 {
		p.fail(errors.New("/proc/cpuinfo lists no processor; mount /proc"))
	}
	cpu["total"], cpu["real"], cpu["cores"] = total, int64(len(sockets)), int64(len(cores))
	return cpu
}

// blockDevices has the files of /sys/block that Ohai reads, as text.
func (p *probe) blockDevices() any {
	devices := map[string]any{}
	folders, _ := hostfs.Glob(p.system, "/sys/block/*") // a container may have no /sys
	for _, folder := range folders {
		fields := map[string]string{}
		for file := range strings.FieldsSeq("size removable device/model device/rev device/state device/timeout device/vendor " +
			"device/queue_depth device/firmware_rev queue/rotational queue/physical_block_size queue/logical_block_size") {
			fields[path.Base(file)] = p.peek(folder + "/" + file)
		}
		devices[path.Base(folder)] = known(fields)
	}
	return devices
}

func kilobytes(text string) (int64, bool) {
	size, err := strconv.ParseInt(strings.TrimSuffix(text, " kB"), 10, 64)
	return size, err == nil
}

// memory gives sizes as Ohai does, as text such as "123kB".
func (p *probe) memory() any {
	info := pairs(p.read("/proc/meminfo"), ":")
	if info["MemTotal"] == "" {
		p.fail(errors.New("/proc/meminfo gives no total; mount /proc"))
	}
	pick := func(keys map[string]string) map[string]any {
		for name, key := range keys {
			keys[name] = strings.ReplaceAll(info[key], " ", "")
		}
		return known(keys)
	}
	memory := pick(map[string]string{
		"total": "MemTotal", "free": "MemFree", "available": "MemAvailable", "buffers": "Buffers", "cached": "Cached",
		"active": "Active", "inactive": "Inactive", "dirty": "Dirty", "slab": "Slab", "hugepage_size": "Hugepagesize",
	})
	memory["swap"] = pick(map[string]string{"total": "SwapTotal", "free": "SwapFree", "cached": "SwapCached"})
	memory["hugepages"] = pick(map[string]string{"total": "HugePages_Total", "free": "HugePages_Free"})
	return memory
}
