package controller

import (
	"context"
	"errors"
	"io"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/remoting/internal/consensus"
)

// machine is Raft's FSM. It passes everything on to the ControllerActor.
type machine struct {
	actor  *backend.ControllerLog
	log    *zap.Logger
	missed error // The actor lacks an entry, so its state must not become a snapshot.
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.missed != nil {
		return m.missed
	}
	m.missed = m.actor.Apply(context.Background(), entry.Data)
	if m.missed != nil && !errors.Is(m.missed, actors.ErrStopped) {
		m.log.Error("the controller has stopped following its log", zap.Error(m.missed))
	}
	return m.missed
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if m.missed != nil {
		return nil, m.missed
	}
	data, err := m.actor.Snapshot()
	return consensus.Snapshot(func() []byte { return data }), err
}

func (m *machine) Restore(in io.ReadCloser) error {
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	m.missed = m.actor.Restore(context.Background(), data)
	return m.missed
}
