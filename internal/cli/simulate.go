package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

func (a *App) simulateCommand() *cobra.Command {
	var (
		port    int
		options sim.Options
	)
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Serve the demo's organization on loopback, for the AWS CLI and sam local invoke",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.simulate(cmd.Context(), port, options) },
	}
	cmd.Flags().IntVar(&port, "port", 4599, "port on 127.0.0.1; 0 picks a free one")
	cmd.Flags().DurationVar(&options.DetectionTime, "detection-time", 3*time.Second, "how long a detection takes")
	return cmd
}

func (a *App) simulate(ctx context.Context, port int, options sim.Options) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	options.OnPublish = func(p sim.Publication) {
		fmt.Fprintf(a.Stderr, "\nPublished to %s\nSubject: %s\n\n%s\n", p.Topic, p.Subject, printable(p.For("email")))
	}
	server := &http.Server{Handler: sim.New(demo.Estate(a.Clock.Now()), options), ReadHeaderTimeout: time.Minute}
	fmt.Fprintf(a.Stderr, "Simulating AWS, with the bucket %s and the topic %s.\nIn another shell:\n\n", demo.Bucket, demo.Topic)
	fmt.Fprintf(a.Stdout, "export AWS_ENDPOINT_URL=http://%s AWS_REGION=%s AWS_DEFAULT_REGION=%[2]s "+
		"AWS_ACCESS_KEY_ID=simulated AWS_SECRET_ACCESS_KEY=simulated AWS_EC2_METADATA_DISABLED=true\n",
		listener.Addr(), demo.Region)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
