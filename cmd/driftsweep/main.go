// Command driftsweep finds what was changed behind CloudFormation's back.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"driftsweep/internal/cli"
)

// version is set by make dist.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal asks for an orderly stop. A second one ends the process.
	context.AfterFunc(ctx, stop)
	app := cli.App{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Version: version}
	os.Exit(app.Run(ctx, os.Args[1:]))
}
