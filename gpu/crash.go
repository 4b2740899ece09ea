package gpu

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/subband-dev/subband/gpu/internal/device"
)

// crash is the last time that a GPU's driver ended a process. Unfinished jobs would bring the next process
// the same work, so for a while it leaves the adapters alone. The zero value is no crash.
type crash struct {
	at   time.Time
	file string
}

func watchCrashes(file string, log *slog.Logger) crash {
	if file == "" {
		return crash{}
	}
	at, err := device.WatchCrashes(file)
	if err != nil {
		log.Info("a crash in a GPU's driver would not be remembered", "cause", err)
	}
	c := crash{at, file}
	if c.recent() {
		log.Error(c.String())
	}
	return c
}

func (c crash) recent() bool { return !c.at.IsZero() && time.Since(c.at) < device.CrashBackoff }

func (c crash) String() string {
	return fmt.Sprintf("a GPU's driver ended an earlier process, so no GPU is used until %s; to use one sooner, delete the report in %s and start again",
		c.at.Add(device.CrashBackoff).UTC().Format(time.RFC3339), c.file)
}
