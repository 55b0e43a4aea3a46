package check

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
	"driftsweep/internal/mask"
)

const (
	hostType     = "AWS::EC2::Instance"
	initKey      = "AWS::CloudFormation::Init"
	initPath     = "/Metadata/" + initKey
	userDataPath = "/Properties/UserData"
)

// host is the bootstrap of one physical EC2 instance.
type host struct {
	PhysicalID string `json:"physicalId"`
	Hashing    string `json:"hashing"`
	// Items holds a hash of the user data and of each file, package, command and so on, by path.
	Items map[string]string `json:"items,omitempty"`
	// Pending holds, for each item that is not on the host as the template has it, the hash of what is ("" for nothing).
	Pending map[string]string `json:"pending,omitempty"`
	// Watches holds a hash of the metadata that each hook watches, for the hooks that rerun cfn-init.
	Watches map[string]string `json:"watches,omitempty"`
	// Hooked means that the host had such a hook when it was first seen, so the hook is really there.
	Hooked bool `json:"hooked,omitempty"`
	// EveryBoot means that the user data asks to be run at each start, and BootsInit that it then runs cfn-init.
	EveryBoot bool `json:"everyBoot,omitempty"`
	BootsInit bool `json:"bootsInit,omitempty"`
	// Suspect means that the host had been updated before it was first seen, in a way that is not known.
	Suspect bool `json:"suspect,omitempty"`
}

// findHosts hashes the bootstrap of every EC2 instance, even an empty one: a later addition is a change.
func (e *Examiner) findHosts(t template.Template, env template.Environment) (map[string]host, error) {
	var hosts map[string]host
	evaluator := template.NewEvaluator(t, env)
	for id, resource := range t.Get("Resources").All() {
		if resource.Get("Type").Value() != hostType || evaluator.Exists(resource) == template.No {
			continue
		}
		resolved := evaluator.Resolve(resource)
		b := bootstrap{logicalID: id, init: resolved.Get("Metadata", initKey), userData: decoded(resolved.Get("Properties", "UserData"))}
		h := host{Hashing: e.hashing(), EveryBoot: b.runsAtEveryBoot()}
		h.BootsInit = h.EveryBoot && b.rerunsInit(textOf(b.userData))
		if b.userData != nil {
			put(&h.Items, userDataPath, e.Masker.Hash(b.userData.Canonical()))
		}
		e.hashInit(&h, nil, b.init)
		for _, path := range b.watchedPaths() {
			watched := evaluator.Resolve(t.Get(path[:2]...)).Get(path[2:]...)
			put(&h.Watches, strings.Join(path, "."), e.Masker.Hash(watched.Canonical()))
		}
		h.Hooked = len(h.Watches) > 0
		put(&hosts, id, h)
	}
	return hosts, evaluator.Err()
}

// decoded gives user data one form, whether the template encodes it or has CloudFormation do so. It is nil if empty.
func decoded(userData *template.Node) *template.Node {
	if function, argument := userData.Call(); function == "Fn::Base64" {
		userData = argument
	} else if plain, err := base64.StdEncoding.DecodeString(userData.Value()); err == nil && userData.Is(template.Scalar) {
		userData = &template.Node{Text: string(plain)}
	}
	if userData.Is(template.Scalar) && userData.Text == "" {
		return nil
	}
	return userData
}

// hashInit goes down to the things that people name: config/files/PATH, config/packages/yum/NAME.
func (e *Examiner) hashInit(h *host, path []string, value *template.Node) {
	depth := 3
	if len(path) > 1 && (path[1] == "packages" || path[1] == "services") {
		depth = 4
	}
	if function, _ := value.Call(); value.Is(template.Map) && function == "" && len(path) < depth {
		for key, member := range value.All() {
			e.hashInit(h, append(slices.Clip(path), e.safeKey(key)), member)
		}
	} else if value != nil {
		put(&h.Items, initPath+pathOf(path...), e.Masker.Hash(value.Canonical()))
	}
}

// runningHosts keeps the hosts that exist, and takes each as if it were seen for the first time.
func runningHosts(fresh record, resources []cloud.StackResource) map[string]host {
	var running map[string]host
	for _, resource := range resources {
		h, ok := fresh.Hosts[resource.LogicalID]
		if !ok || resource.PhysicalID == "" || strings.HasPrefix(resource.Status, "DELETE_") {
			continue
		}
		undone := fresh.RolledBack && !resource.UpdatedAt.Before(fresh.ChangedAt)
		hasInit := slices.ContainsFunc(slices.Collect(maps.Keys(h.Items)), inInit)
		h.PhysicalID = resource.PhysicalID
		h.Suspect = resource.Status == "UPDATE_COMPLETE" && !undone && hasInit && !h.Hooked && !h.BootsInit
		put(&running, resource.LogicalID, h)
	}
	return running
}

func inInit(path string) bool { return strings.HasPrefix(path, initPath) }

func hostsAfter(hosts, earlier map[string]host) map[string]host {
	hosts = maps.Clone(hosts)
	for id, h := range hosts {
		if before, ok := earlier[id]; ok {
			hosts[id] = h.after(before)
		}
	}
	return hosts
}

// after works out what has not reached the host, given how it stood before.
func (h host) after(earlier host) host {
	h.Pending, h.Suspect = nil, false
	if h.PhysicalID != earlier.PhysicalID {
		return h
	}
	h.Suspect, h.Hooked = earlier.Suspect, earlier.Hooked
	sameKey := h.Hashing == earlier.Hashing
	// Under another key only the items that were already pending can be told apart.
	applied := map[string]string{}
	maps.Copy(applied, h.Items)
	if sameKey {
		for path := range applied {
			applied[path] = ""
		}
		maps.Copy(applied, earlier.Items)
	}
	maps.Copy(applied, earlier.Pending)
	for path, hash := range applied {
		if hash != h.Items[path] && (!sameKey || !h.received(path, earlier)) {
			put(&h.Pending, path, hash)
		}
	}
	return h
}

// received reports whether the update from the earlier state brought an item onto the host.
func (h host) received(path string, earlier host) bool {
	// CloudFormation restarts an instance whose user data changes.
	restarted := h.Items[userDataPath] != earlier.Items[userDataPath]
	if !inInit(path) {
		return restarted && h.EveryBoot
	}
	if restarted && h.BootsInit {
		return true
	}
	// A hook that was added later is pending itself, and may or may not have been installed by hand.
	// It is trusted with new changes, while the finding about the old ones stays open.
	if _, old := earlier.Pending[path]; old && !earlier.Hooked {
		return false
	}
	for watched, hash := range earlier.Watches {
		if h.Watches[watched] != hash {
			return true
		}
	}
	return false
}

func (v *visit) judgeHosts(s Subject) {
	if !v.Skip.On(drift.CheckUnappliedInit) || v.memory.damage != "" {
		return
	}
	hosts := v.memory.record(s.Place.StackID).Hosts
	for _, id := range slices.Sorted(maps.Keys(hosts)) {
		if h := hosts[id]; len(h.Pending) > 0 || h.Suspect {
			v.result.Findings = append(v.result.Findings, v.hostFinding(s.Place, id, h))
		}
	}
	v.result.mark(s.Place.StackID, checkedInit)
}

func (e *Examiner) hostFinding(place drift.Place, logicalID string, h host) drift.Finding {
	f := drift.NewFinding(place, drift.UnappliedInit, logicalID)
	f.PhysicalID, f.ResourceType = h.PhysicalID, hostType
	if len(h.Pending) == 0 {
		f.Detail = "This instance was updated before driftsweep first saw it, and no cfn-hup hook reruns cfn-init. " +
			"If that update changed Init without replacing the instance, the change may never have reached it."
		f.Differences = []drift.Difference{{
			Path: initPath, Type: drift.NotEqual, Expected: "as in the template", Actual: "unknown",
			Severity: drift.Low, Why: "an earlier Init change may not have been applied", Fingerprint: e.Masker.Hash(initPath),
		}}
	} else {
		f.Differences, f.Detail = e.pendingChanges(h)
	}
	f.RateByDifferences()
	f.Fingerprint = e.Masker.Hash(append(fingerprints(f.Differences), h.PhysicalID)...)
	return f
}

// pendingChanges has the template on the expected side and the host on the actual one, as other findings do.
func (e *Examiner) pendingChanges(h host) (differences []drift.Difference, detail string) {
	const named = 5
	var changes []string
	for _, path := range slices.Sorted(maps.Keys(h.Pending)) {
		wanted, applied := h.Items[path], h.Pending[path]
		d := drift.Difference{
			Path: path, Type: differenceType(wanted != "", applied != ""), Expected: mask.Placeholder, Actual: mask.Placeholder,
			Masked: true, Severity: drift.Medium, Why: "changed in the template but not on the running instance",
			Fingerprint: e.Masker.Hash(path, wanted, applied),
		}
		verb := "changed"
		switch d.Type {
		case drift.Remove:
			verb, d.Actual, d.Why = "added", absent, "added to the template but not to the running instance"
		case drift.Add:
			verb, d.Expected, d.Severity, d.Why = "removed", absent, drift.Low, "removed from the template but not from the running instance"
		}
		name := strings.TrimPrefix(strings.TrimPrefix(path, initPath+"/"), "/Properties/")
		differences, changes = append(differences, d), append(changes, name+" ("+verb+")")
	}
	if len(changes) > named {
		changes = append(changes[:named], fmt.Sprintf("and %d more", len(changes)-named))
	}
	return differences, "The stack was updated, but the instance stayed the same and nothing ran its bootstrap again: " +
		strings.Join(changes, ", ") + "."
}
