package admin

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// Over HTTP, an event is one line of JSON, which can be gigabytes, so none is held whole.

var errStreamEnded = errors.New("the server ended the stream")

func watchOverHTTP(ctx context.Context, address string, watch *messages.Watch, s *cli.Servers) error {
	out := s.Output
	query := url.Values{"subject": {string(watch.Subject)}, "topic": watch.Topics}
	if watch.Subject == messages.SubjectKV {
		query.Set("namespace", watch.Namespace)
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	stream, err := openStream(ctx, strings.TrimSuffix(address, "/")+"/api/v1/events?"+query.Encode(), s.Config)
	if err != nil {
		return fmt.Errorf("cannot watch over HTTP: %w", err)
	}
	defer func() { _ = stream.Close() }()
	return readEvents(stream, func(data io.Reader) error {
		if out.AsJSON {
			_, err := io.Copy(out.Cmd.OutOrStdout(), data)
			return err
		}
		return decodeInParts(data, func(part *messages.Event) error { return printEvent(out, part) })
	})
}

func openStream(ctx context.Context, source string, config client.Config) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, http.NoBody)
	if err != nil {
		return nil, err
	}
	host := request.URL.Hostname()
	isPrivate := request.URL.Scheme == "https" || host == "localhost" || net.ParseIP(host).IsLoopback()
	if config.AccessKey != "" && isPrivate {
		request.SetBasicAuth(config.AccessKey, config.SecretKey)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS}
	transport.DialContext = (&net.Dialer{Timeout: config.Timeout}).DialContext
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return nil, fmt.Errorf("%s answered %s: %s", source, response.Status, bytes.TrimSpace(reason))
	}
	return response.Body, nil
}

// readEvents passes the data of each server-sent event to handle, until either fails.
func readEvents(stream io.Reader, handle func(data io.Reader) error) error {
	const prefix = "data: "
	for in := bufio.NewReader(stream); ; {
		rest := &restOfLine{in: in}
		if start, _ := in.Peek(len(prefix)); string(start) == prefix {
			_, _ = in.Discard(len(prefix)) // They are buffered.
			if err := handle(rest); err != nil {
				return err
			}
		}
		if _, err := io.Copy(io.Discard, rest); err != nil {
			return err
		}
	}
}

// restOfLine reads through the next newline, in whole characters.
type restOfLine struct {
	in    *bufio.Reader
	ended bool
}

func (l *restOfLine) Read(into []byte) (n int, err error) {
	for !l.ended && n+utf8.UTFMax <= len(into) {
		r, _, err := l.in.ReadRune()
		if err != nil {
			return n, errStreamEnded
		}
		n, l.ended = n+utf8.EncodeRune(into[n:], r), r == '\n'
	}
	if l.ended {
		return n, io.EOF
	}
	return n, nil
}

// decodeInParts passes an event to handle in parts that have one route at most.
func decodeInParts(data io.Reader, handle func(part *messages.Event) error) error {
	in, part := json.NewDecoder(data), &messages.Event{}
	hasRoutes := false
	_, err := in.Token()
	for err == nil && in.More() {
		var name json.Token
		name, err = in.Token()
		if name != "routes" {
			err = errors.Join(err, decodeField(in, name, part))
			continue
		}
		for _, err = in.Token(); err == nil && in.More(); {
			part.Routes, hasRoutes = make([]messages.SharedRoute, 1), true
			err = in.Decode(&part.Routes[0])
			if err == nil {
				if err := handle(part); err != nil {
					return err
				}
			}
			part = &messages.Event{Kind: part.Kind, Revision: part.Revision}
		}
		if err == nil {
			_, err = in.Token()
		}
	}
	if err == nil {
		_, err = in.Token()
	}
	switch {
	case errors.Is(err, errStreamEnded):
		return errStreamEnded
	case err != nil:
		return fmt.Errorf("malformed event: %w", err)
	case hasRoutes && len(part.RemovedTopics) == 0:
		return nil
	}
	return handle(part)
}

func decodeField(in *json.Decoder, name json.Token, into *messages.Event) error {
	var value json.RawMessage
	if err := in.Decode(&value); err != nil {
		return err
	}
	object, _ := json.Marshal(map[string]json.RawMessage{fmt.Sprint(name): value}) // It has just been decoded.
	return json.Unmarshal(object, into)
}
