package compare

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// generator is a process that puts one server under the workload mix. Each server needs its own,
// since one process may not have the file descriptors for the clients of several.
//
// The process reads a mixOrder for each period, and answers each with periodFigures, all in JSON.
type generator struct {
	order   mixOrder
	orders  *json.Encoder
	figures *json.Decoder
	stop    func()
}

type mixOrder struct {
	Shape   load.MixShape
	Servers []load.Server
}

type periodFigures struct {
	Elapsed, ProcessorTime                time.Duration
	LookupP50, LookupP99, RegistrationP50 float64
}

func startGenerator(ctx context.Context, shape load.MixShape, group servers.Group, isFloor bool) (*generator, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, GeneratorName)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &generator{order: mixOrder{Shape: shape}, orders: json.NewEncoder(in), figures: json.NewDecoder(out)}
	g.stop = func() {
		_ = cmd.Process.Kill() // It fails only if the process has ended.
		_ = cmd.Wait()
	}
	for _, p := range group {
		g.order.Servers = append(g.order.Servers, load.Server{Addr: p.Addr, PID: p.PID, IsFloor: isFloor})
	}
	return g, nil
}

func (g *generator) runPeriod() (periodFigures, error) {
	var figures periodFigures
	if g.orders.Encode(g.order) != nil || g.figures.Decode(&figures) != nil {
		return figures, errors.New("its load generator has failed, for the reason above")
	}
	return figures, nil
}

// GeneratorName is the command of bench that runs GeneratorCommand. It is not for people.
const GeneratorName = "mix-generator"

// GeneratorCommand is the process behind a generator. It ends when its input does.
func GeneratorCommand(ctx context.Context, _ []string) error {
	orders, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var mix *load.Mix
	for {
		var order mixOrder
		err := orders.Decode(&order)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && mix == nil {
			mix, err = load.ConnectMix(ctx, order.Shape, order.Servers)
		}
		if err != nil {
			return err
		}
		o, err := mix.RunPeriod(ctx)
		if err != nil {
			return err
		}
		figures := periodFigures{
			Elapsed: o.Elapsed, ProcessorTime: o.ProcessorTime,
			LookupP50: o.Reads.Percentile(50), LookupP99: o.Reads.Percentile(99),
			RegistrationP50: o.Writes.Percentile(50),
		}
		if err := answers.Encode(figures); err != nil {
			return err
		}
	}
}
