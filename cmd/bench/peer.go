package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
)

type peerTiming struct {
	rate float64 // million samples a second
	sum  int64
}

func timePeer(ctx context.Context, set *fileSet, threads int) (peerTiming, error) {
	out, err := exec.CommandContext(ctx, "peers", append([]string{set.peer, strconv.Itoa(threads)}, set.paths...)...).Output()
	if err != nil {
		return peerTiming{}, fmt.Errorf("running the peers' timer, which scripts/bench installs: %w", err)
	}
	var t peerTiming
	if _, err := fmt.Sscanf(string(out), set.peer+" threads=%d Msamples/s=%f sum=%d", &threads, &t.rate, &t.sum); err != nil {
		return peerTiming{}, fmt.Errorf("reading %q from the peers' timer: %w", out, err)
	}
	return t, nil
}
