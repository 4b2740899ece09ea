package history

import (
	"context"
	"encoding/json"
	"time"

	"github.com/subband-dev/subband/internal/engine/backend"
)

// A node reports every tick. After offlineSilence it is taken for dead, and after listedSilence it is forgotten.
const (
	offlineSilence = 3 * tick
	listedSilence  = time.Minute
)

// Node is a process that runs, or that did a moment ago.
type Node struct {
	Name    string
	Local   bool // whether it is this one
	Offline bool // it has died or hangs, so its Devices are out of date
	Devices []backend.Device
}

// Nodes lists this node as it is now, and then the others as they last reported.
func (r *Recorder) Nodes(ctx context.Context) ([]Node, error) {
	others, err := r.store.OtherNodes(ctx, listedSilence)
	if err != nil {
		return nil, err
	}
	nodes := []Node{{Name: r.name, Local: true, Devices: r.engine.Devices()}}
	for _, other := range others {
		node := Node{Name: other.Name, Offline: !other.Connected || other.Silence > offlineSilence}
		if err := json.Unmarshal(other.Devices, &node.Devices); err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}
