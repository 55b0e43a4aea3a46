package all

import (
	"strings"
	"testing"

	"driftsweep/internal/mask"
)

const (
	fileA       = "            /etc/a.conf: {content: one}\n"
	fileB       = "            /etc/b.conf: {content: two}\n"
	fileC       = "            /etc/c.conf: {content: three}\n"
	filesPath   = initPath + "/config/files"
	bUnapplied  = "medium unapplied-init " + filesPath + "/etc/b.conf"
	possibility = "low unapplied-init " + initPath
	rerun       = "/opt/aws/bin/cfn-init -v --stack ${AWS::StackName} --resource Web --region ${AWS::Region}"
	watchInit   = "Resources.Web.Metadata.AWS::CloudFormation::Init"
)

func server(userData string, files ...string) string {
	return `
Parameters: {Level: {Type: String}}
Resources:
  Web:
    Type: AWS::EC2::Instance
    Properties:
      UserData: {Fn::Base64: !Sub "` + userData + `"}
    Metadata:
      AWS::CloudFormation::Init:
        config:
          files:
` + strings.Join(files, "")
}

func hookText(triggers, path, action string) string {
	return `[reload]\ntriggers=` + triggers + `\npath=` + path + `\naction=` + action + `\nrunas=root\n`
}

func hookFile(text string) string {
	return `            /etc/cfn/hooks.d/reload.conf: {content: !Sub "` + text + "\"}\n"
}

var goodHook = hookFile(hookText("post.update", watchInit, rerun))

func TestUnappliedInit(t *testing.T) {
	scenario(t, "stays until undone", func(t *testing.T, w *world) {
		w.deploy("app", server(rerun, fileA))
		w.expect(w.sweep())
		w.deploy("app", server(rerun, fileA, fileB))
		first := w.expect(w.sweep(), bUnapplied)
		if !strings.Contains(first.Detail, "/etc/b.conf (added)") || first.PhysicalID != "i-1" {
			t.Errorf("finding = %+v", first)
		}
		w.deploy("app", "Description: unrelated"+server(rerun, fileA, fileB))
		if again := w.expect(w.sweep(), bUnapplied); again.Fingerprint != first.Fingerprint {
			t.Error("an unrelated update changed the fingerprint")
		}
		w.deploy("app", server(rerun, fileA, strings.Replace(fileB, "two", "2", 1)))
		if next := w.expect(w.sweep(), bUnapplied); next.Fingerprint == first.Fingerprint {
			t.Error("a later change kept the fingerprint")
		}
		w.deploy("app", server(rerun, fileA))
		c := w.sweep()
		w.expect(c)
		w.expectClears(c, first, true)
	})
	scenario(t, "stays until replaced", func(_ *testing.T, w *world) {
		w.deploy("app", server(rerun, fileA, fileC))
		w.sweep()
		w.deploy("app", server(rerun, fileA))
		w.expect(w.sweep(), "low unapplied-init "+filesPath+"/etc/c.conf")
		w.deploy("app", server("other", fileB)).resources[0].PhysicalID = "i-2"
		w.expect(w.sweep())
	})
	scenario(t, "through a parameter", func(_ *testing.T, w *world) {
		body := server("run ${Level}", "            /etc/b.conf: {content: !Ref Level}\n")
		w.deploy("app", body, "Level=info")
		w.sweep()
		w.deploy("app", body, "Level=debug")
		w.expect(w.sweep(), bUnapplied+" "+userDataPath)
	})
	scenario(t, "rewritten to the same effect", func(_ *testing.T, w *world) {
		w.deploy("app", server("run ${Level}", "            /etc/a: {content: !Sub 'x-${Db.Port}'}\n"), "Level=info")
		w.sweep()
		body := server("", "            /etc/a: {content: !Join ['-', [x, !GetAtt Db.Port]]}\n")
		w.deploy("app", strings.Replace(body, `{Fn::Base64: !Sub ""}`, "cnVuIGluZm8=", 1), "Level=other")
		w.expect(w.sweep())
	})
	scenario(t, "rolled back", func(_ *testing.T, w *world) {
		w.deploy("seen", server(rerun, fileA))
		w.sweep()
		w.deploy("seen", server(rerun, fileA, fileB)).Status = "UPDATE_ROLLBACK_IN_PROGRESS"
		w.expect(w.sweep(), "note "+noteUnsettled)
		w.deploy("unseen", server(rerun, fileA))
		for name := range w.stacks {
			w.deploy(name, server(rerun, fileA)).Status = "UPDATE_ROLLBACK_COMPLETE"
		}
		w.expect(w.sweep())
	})
	scenario(t, "an update begins between two reads", func(_ *testing.T, w *world) {
		w.deploy("app", server(rerun, fileA)).resources[0].Status = "UPDATE_IN_PROGRESS"
		w.expect(w.sweep(), "note "+noteTemplateUnread)
	})
	scenario(t, "first sight", func(_ *testing.T, w *world) {
		for name, body := range map[string]string{"plain": server(rerun, fileA), "hooked": server(rerun, goodHook), "no-init": server("x")} {
			w.deploy(name, body)
			w.deploy(name, body)
		}
		w.expect(w.sweep(), possibility)
		w.expect(w.sweep(), possibility)
		w.deploy("plain", server(rerun, fileA)).resources[0].PhysicalID = "i-2"
		w.expect(w.sweep())
	})
	scenario(t, "user data that runs at every boot", func(_ *testing.T, w *world) {
		const always = `cloud_final_modules:\n- [scripts-user, always]\n` + rerun
		w.deploy("app", server(always, fileA))
		w.sweep()
		w.deploy("app", server(always, fileA, fileB))
		w.expect(w.sweep(), bUnapplied)
		w.deploy("app", server(always+`\ndate`, fileA, fileB))
		w.expect(w.sweep())
	})
	scenario(t, "a new mask key keeps what is pending and adds nothing", func(_ *testing.T, w *world) {
		w.deploy("app", server(rerun, fileA))
		w.deploy("quiet", server(rerun, fileA))
		w.sweep()
		w.deploy("app", server(rerun, fileA, fileB))
		w.sweep()
		w.runner.Masker = mask.New([]byte("another"))
		w.expect(w.sweep(), bUnapplied)
	})
}

func TestHooks(t *testing.T) {
	const script = "            /opt/reload.sh: {content: 'cfn-init -s app -r Web'}\n"
	const stopped = "          services: {sysvinit: {cfn-hup: {ensureRunning: false}}}\n"
	const windows = `            'c:\cfn\hooks.d\reload.conf':
              content: !Join ["", ["[reload]\r\ntriggers = post.update\r\npath = ` + watchInit + `\r\n",
                "action = cfn-init.exe -s ", !Ref Other, " -r Web\r\n"]]
`
	written := `cat >/etc/cfn/hooks.d/a.conf <<EOF\n` + hookText("post.update", watchInit, rerun) + `EOF`
	for name, c := range map[string]struct {
		userData, files string
		covers          bool
	}{
		"the usual hook":        {rerun, goodHook, true},
		"all metadata":          {rerun, hookFile(hookText("post.add, post.update", "Resources.Web.Metadata", rerun)), true},
		"on Windows":            {rerun, windows, true},
		"through a script":      {rerun, script + hookFile(hookText("post.update", watchInit, "/opt/reload.sh")), true},
		"written by user data":  {written, "", true},
		"the second in a file":  {rerun, hookFile(hookText("post.update", "Resources.Db", "true") + hookText("post.update", watchInit, rerun)), true},
		"watches another host":  {rerun, hookFile(hookText("post.update", "Resources.Web2.Metadata", rerun)), false},
		"watches another part":  {rerun, hookFile(hookText("post.update", watchInit+".config.packages", rerun)), false},
		"reruns another host":   {rerun, hookFile(hookText("post.update", watchInit, `cfn-init \\\n --resource Web2`)), false},
		"runs something else":   {rerun, hookFile(hookText("post.update", watchInit, "systemctl restart app")), false},
		"not on updates":        {rerun, hookFile(hookText("post.remove", watchInit, rerun)), false},
		"commented out":         {rerun, strings.Replace(goodHook, "action", "#action", 1), false},
		"not in a hook file":    {rerun, strings.Replace(goodHook, "hooks.d", "notes", 1), false},
		"the daemon is stopped": {rerun, goodHook + stopped, false},
	} {
		scenario(t, name, func(_ *testing.T, w *world) {
			w.deploy("app", server(c.userData, fileA, c.files))
			w.sweep()
			w.deploy("app", server(c.userData, fileA, fileB, c.files))
			if c.covers {
				w.expect(w.sweep())
			} else {
				w.expect(w.sweep(), bUnapplied)
			}
		})
	}
	scenario(t, "a hook does not cover user data", func(_ *testing.T, w *world) {
		w.deploy("app", server(rerun, goodHook))
		w.sweep()
		w.deploy("app", server(rerun+`\ndate`, goodHook, fileB))
		w.expect(w.sweep(), "medium unapplied-init "+userDataPath)
	})
	scenario(t, "a hook that is added later is not on the host", func(t *testing.T, w *world) {
		const want = bUnapplied + " " + filesPath + "/etc/cfn/hooks.d/reload.conf"
		w.deploy("app", server(rerun, fileA))
		w.sweep()
		w.deploy("app", server(rerun, fileA, fileB, goodHook))
		first := w.expect(w.sweep(), want)
		w.deploy("app", server(rerun, fileA, fileB, fileC, goodHook))
		if w.expect(w.sweep(), want).Fingerprint != first.Fingerprint {
			t.Error("a rule that accepted the hook's installation no longer applies")
		}
	})
}

// launched is a group whose hosts come from a launch template or launch configuration named Web.
func launched(launcher, policy, userData string, files ...string) string {
	body := strings.Replace(server(userData, files...), hostType, launcher, 1)
	uses := "LaunchConfigurationName: !Ref Web"
	if launcher == "AWS::EC2::LaunchTemplate" {
		body = strings.Replace(body, "      UserData:", "      LaunchTemplateData:\n        UserData:", 1)
		uses = "LaunchTemplate: {LaunchTemplateId: !Ref Web, Version: !GetAtt Web.LatestVersionNumber}"
	}
	return body + "  Group: {Type: 'AWS::AutoScaling::AutoScalingGroup', UpdatePolicy: {" + policy + "}, Properties: {" + uses + "}}\n"
}

func TestInitOfAGroup(t *testing.T) {
	const rolling = "AutoScalingRollingUpdate: {MaxBatchSize: 1}"
	for _, launcher := range []string{"AWS::EC2::LaunchTemplate", "AWS::AutoScaling::LaunchConfiguration"} {
		scenario(t, launcher+" needs a rolling update", func(t *testing.T, w *world) {
			w.deploy("app", launched(launcher, rolling, rerun, fileA))
			w.expect(w.sweep())
			w.deploy("app", launched(launcher, rolling, rerun, fileA, fileB))
			f := w.expect(w.sweep(), bUnapplied)
			if f.ResourceType != launcher || !strings.Contains(f.Detail, "no rolling update") {
				t.Errorf("finding = %+v", f)
			}
			w.deploy("app", launched(launcher, rolling, rerun+" # v2", fileA, fileB))
			c := w.sweep()
			w.expect(c)
			w.expectClears(c, f, true)
		})
		scenario(t, launcher+" without an update policy", func(_ *testing.T, w *world) {
			w.deploy("app", launched(launcher, "", rerun, fileA))
			w.sweep()
			w.deploy("app", launched(launcher, "", rerun+" # v2", fileA))
			w.expect(w.sweep())
			w.deploy("app", launched(launcher, "", rerun+" # v3", fileA, fileB)).resources[0].PhysicalID = "replaced"
			w.expect(w.sweep(), bUnapplied)
		})
		scenario(t, launcher+" with a hook, or with no hosts", func(_ *testing.T, w *world) {
			for _, more := range []string{"", fileB} {
				w.deploy("hooked", launched(launcher, "", rerun, goodHook, more))
				unused, _, _ := strings.Cut(launched(launcher, "", rerun, fileA, more), "  Group:")
				w.deploy("unused", unused)
				w.expect(w.sweep())
			}
		})
	}
}

func TestWhatACommandLineApplies(t *testing.T) {
	body := func(options, hookOptions, version string) string {
		hook := ""
		if hookOptions != "" {
			hook = hookFile(hookText("post.update", "Resources.Holder.Metadata", "cfn-init "+hookOptions))
		}
		return strings.ReplaceAll(`
Resources:
  Web: {Type: "AWS::EC2::Instance", Properties: {UserData: {Fn::Base64: !Sub "cfn-init `+options+` && cfn-signal -r Other"}}}
  Holder:
    Type: AWS::CloudFormation::WaitConditionHandle
    Metadata:
      AWS::CloudFormation::Init:
        configSets: {default: [app], all: [{ConfigSet: default}, agent], agent: agent}
        unused: {files: {/unused: {content: VERSION}}}
        agent: {files: {/agent: {content: VERSION}}}
        app:
          files:
            /app: {content: VERSION}
`, "VERSION", version) + hook
	}
	const at = " /Resources/Holder" + initPath
	const app, agent, unused = at + "/app/files/app", at + "/agent/files/agent", at + "/unused/files/unused"
	for name, c := range map[string]struct{ options, hook, want string }{
		"another resource's default set": {"-s ${AWS::StackName} -r Holder", "", app},
		"sets within sets":               {`--stack=${AWS::StackId} \\\n --configsets all --resource=Holder`, "", agent + app},
		"two sets":                       {"-c default,agent -v -r Holder", "", agent + app},
		"sets from a variable":           {"-r Holder -c $SETS", "", agent + app + unused},
		"another stack":                  {"-r Holder --stack shared", "", ""},
		"a hook for every set":           {"-r Holder -c all", "-r Holder -c all", ""},
		"a hook for one set":             {"-r Holder -c all", "-r Holder -c agent", app},
		"a hook for another stack":       {"-r Holder", "-r Holder -s shared", app},
	} {
		scenario(t, name, func(_ *testing.T, w *world) {
			w.deploy("app", body(c.options, c.hook, "one"))
			w.expect(w.sweep())
			w.deploy("app", body(c.options, c.hook, "two"))
			if c.want == "" {
				w.expect(w.sweep())
			} else {
				w.expect(w.sweep(), "medium unapplied-init"+c.want)
			}
		})
	}
}
