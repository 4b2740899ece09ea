// Package relay stands between a test's client and its server, so that the test can break the link.
package relay

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// Relay passes on the connections made to Address, on loopback.
type Relay struct {
	Address string

	mu   sync.Mutex
	link context.Context // ends at a cut
	cut  context.CancelFunc

	flow sync.RWMutex // held while frozen
}

// Start relays to a server's address, until the test ends.
func Start(t testing.TB, network, address string) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String()}
	r.Mend()
	t.Cleanup(func() { r.Cut(); _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.pass(client, network, address)
		}
	}()
	return r
}

func (r *Relay) pass(client net.Conn, network, address string) {
	r.mu.Lock()
	link, end := context.WithCancel(r.link)
	r.mu.Unlock()
	defer end()
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(link, network, address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(gate{r, server}, client); end() }()
	go func() { _, _ = io.Copy(gate{r, client}, server); end() }()
	<-link.Done()
}

type gate struct {
	relay *Relay
	to    io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.relay.flow.RLock()
	to := g.to
	g.relay.flow.RUnlock()
	return to.Write(p)
}

// Cut drops every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
}

// Mend undoes Cut.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link, r.cut = context.WithCancel(context.Background())
}

// Freeze keeps connections open and passes nothing on, until thaw.
func (r *Relay) Freeze() (thaw func()) {
	r.flow.Lock()
	return sync.OnceFunc(r.flow.Unlock)
}
