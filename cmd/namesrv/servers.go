package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const defaultServer = "127.0.0.1:9876"

// servers is the name servers that a subcommand talks to, and how.
type servers struct {
	output
	list   string
	config client.Config

	useTLS, skipVerify bool
	tlsFiles           client.TLSFiles
}

// remoteCommand gives cmd the flags of servers, and has it call run.
func remoteCommand(cmd *cobra.Command, run func(ctx context.Context, s *servers, args []string) error) *cobra.Command {
	s, flags := &servers{}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&s.list, "namesrvAddr", "n", "", "name servers, as `host:port;host:port` (default $NAMESRV_ADDR, or else "+defaultServer+")")
	s.addFlags(cmd)
	flags.DurationVar(&s.config.Timeout, "timeout", client.DefaultTimeout, "how long each server gets to answer")
	flags.StringVar(&s.config.AccessKey, "accessKey", "", "sign requests with this key (or set NAMESRV_ACCESS_KEY)")
	flags.StringVar(&s.config.SecretKey, "secretKey", "", "the key's secret (or set NAMESRV_SECRET_KEY, which ps does not show)")
	flags.BoolVar(&s.useTLS, "tls", false, "use TLS; each flag below implies it")
	flags.StringVar(&s.tlsFiles.Authorities, "tlsCa", "", "PEM `file` of the authorities to trust, in place of the system's")
	flags.StringVar(&s.tlsFiles.Certificate, "tlsCert", "", "PEM `file` of a client certificate")
	flags.StringVar(&s.tlsFiles.Key, "tlsKey", "", "PEM `file` of its key; if that is encrypted, set NAMESRV_TLS_KEY_PASSWORD")
	flags.BoolVar(&s.skipVerify, "tlsInsecure", false, "accept any server certificate, such as the default self-signed one")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s.config.AccessKey = cmp.Or(s.config.AccessKey, os.Getenv(envName("accessKey")))
		s.config.SecretKey = cmp.Or(s.config.SecretKey, os.Getenv(envName("secretKey")))
		if s.useTLS || s.skipVerify || s.tlsFiles != (client.TLSFiles{}) {
			s.tlsFiles.KeyPassword = os.Getenv(envName("tlsKeyPassword"))
			if s.config.TLS, err = s.tlsFiles.Load(); err != nil {
				return fmt.Errorf("TLS: %w", err)
			}
			s.config.TLS.InsecureSkipVerify = s.skipVerify
		}
		return run(cmd.Context(), s, args)
	}
	return cmd
}

func (s *servers) addressList() string {
	return cmp.Or(s.list, os.Getenv("NAMESRV_ADDR"), defaultServer)
}

func askAt[T any](s *servers, list string, ask func(messages.API) (T, error)) (result T, err error) {
	c, err := client.New(list, s.config)
	if err != nil {
		return result, err
	}
	defer c.Close()
	return ask(c.API)
}

// askAny asks the first server that answers.
func askAny[T any](s *servers, ask func(messages.API) (T, error)) (T, error) {
	return askAt(s, s.addressList(), ask)
}

var errNotOurs = errors.New("this is Java's name server, or an earlier release, which cannot answer that")

// askOurs asks what only our server knows. Java's 4.9 leaves such a request unanswered,
// so silence from a server that answers an ordinary one means the same as a refusal.
func askOurs[T any](ctx context.Context, api messages.API, ask func(context.Context) (T, error)) (result T, err error) {
	isSilent := func() bool {
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		_, err = api.GetStatus(ctx)
		return err != nil && ctx.Err() != nil
	}
	if isSilent() {
		if _, err = api.GetKV(ctx, messages.OrderNamespace, "-"); (err == nil || errors.Is(err, messages.ErrNotFound)) && isSilent() {
			return result, errNotOurs
		}
	}
	if err == nil {
		result, err = ask(ctx)
	}
	if errors.Is(err, messages.ErrUnsupported) {
		err = errNotOurs
	}
	return result, err
}

// answer is one server's result.
type answer[T any] struct {
	server string
	value  T
	err    error
}

// askEach asks all the servers at once.
func askEach[T any](s *servers, ask func(messages.API) (T, error)) ([]answer[T], error) {
	return askEachOf(s, s.addressList(), ask)
}

func askEachOf[T any](s *servers, list string, ask func(messages.API) (T, error)) ([]answer[T], error) {
	addresses, err := client.SplitAddresses(list)
	answers := make([]answer[T], len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() {
			value, err := askAt(s, address, ask)
			answers[i] = answer[T]{address, value, err}
		})
	}
	asking.Wait()
	return answers, err
}

// verdict is an answer's part in a report on each server.
type verdict struct {
	Server string `json:"server"`
	OK     bool   `json:"ok"`
	Error  string `json:"error,omitempty"`
}

func (a answer[T]) verdict() verdict {
	if a.err != nil {
		return verdict{Server: a.server, Error: a.err.Error()}
	}
	return verdict{Server: a.server, OK: true}
}

func (v verdict) String() string { return cmp.Or(v.Error, "ok") }

func failures[T any](answers []answer[T]) error {
	failed := 0
	for _, a := range answers {
		if a.err != nil {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d name servers failed", failed, len(answers))
	}
	return nil
}
