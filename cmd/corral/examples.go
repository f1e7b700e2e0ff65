package main

import "strings"

// These methods end each subcommand's --help. Those of serve and bloom load, which
// say more, are beside their flags.

func examples(lines ...string) string { return "Examples:\n\n  " + strings.Join(lines, "\n  ") }

func (*demoCmd) Help() string { return examples("corral demo") }

func (*localCmd) Help() string {
	return examples("corral cluster local", "corral cluster local --port 7000 --dir trial")
}

func (*statusCmd) Help() string {
	return examples("corral cluster status", "corral cluster status --addr 10.0.0.1:6379 --password-file /etc/corral/password")
}

func (*addCmd) Help() string {
	return examples("corral cluster add 10.0.0.4:16379 --addr 10.0.0.1:6379")
}

func (*removeCmd) Help() string {
	return examples("corral cluster remove 10.0.0.3:16379 --addr 10.0.0.1:6379")
}

func (*transferCmd) Help() string {
	return examples("corral cluster transfer", "corral cluster transfer 10.0.0.2:6379")
}

func (*backupCmd) Help() string {
	return examples("corral backup monday.corral --addr 10.0.0.1:6379")
}

func (*restoreCmd) Help() string {
	return examples("corral restore monday.corral --dir /var/lib/corral")
}
