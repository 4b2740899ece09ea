package cli

import (
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// machineMemory is the least of the machine's memory, `ulimit -d` and the limits of our control groups.
func machineMemory() int64 {
	var machine syscall.Sysinfo_t
	var data syscall.Rlimit
	if syscall.Sysinfo(&machine) != nil || syscall.Getrlimit(syscall.RLIMIT_DATA, &data) != nil {
		return assumedMemory
	}
	least := min(machine.Totalram*uint64(machine.Unit), data.Cur)
	files := []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}
	groups, _ := os.ReadFile("/proc/self/cgroup") // Without it, the files above are a container's.
	_, group, _ := strings.Cut(string(groups), "0::")
	for group = strings.TrimSpace(group); len(group) > 1; group = path.Dir(group) {
		files = append(files, "/sys/fs/cgroup"+group+"/memory.max")
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			least = min(least, limit)
		}
	}
	return int64(least)
}
