package bootstrap

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/drift"
)

const (
	instanceType = "AWS::EC2::Instance"
	initKey      = "AWS::CloudFormation::Init"
	initPath     = "/Metadata/" + initKey
	userDataPath = "/Properties/UserData"
)

// host is the bootstrap of one EC2 instance, or of those that a launch template or launch configuration starts.
type host struct {
	PhysicalID string `json:"physicalId"`
	Hashing    string `json:"hashing"`
	// Items holds a hash of the user data and of each file, package, command and so on, by path.
	Items map[string]string `json:"items,omitempty"`
	// Pending holds, for each item that is not on the host as the template has it, the hash of what is ("" for nothing).
	Pending map[string]string `json:"pending,omitempty"`
	// Watches holds a hash of the metadata that each hook watches, for the hooks that rerun cfn-init.
	Watches map[string]string `json:"watches,omitempty"`
	// Applies holds the paths of the user data and the configs that reach the host, and Reruns those of the
	// configs that each hook applies. Format version 1 has neither, and took every config of the host's own to do so.
	Applies []string            `json:"applies,omitempty"`
	Reruns  map[string][]string `json:"reruns,omitempty"`
	// Type is empty for an instance. Otherwise Users names what launches from the resource, Launch is a hash of what
	// makes a new version of it, and Rolls means that every such version replaces the running hosts.
	Type   string `json:"type,omitempty"`
	Users  string `json:"users,omitempty"`
	Launch string `json:"launch,omitempty"`
	Rolls  bool   `json:"rolls,omitempty"`
	// Hooked means that the host had such a hook when it was first seen, so the hook is really there.
	Hooked bool `json:"hooked,omitempty"`
	// EveryBoot means that the user data asks to be run at each start, and BootsInit that it then runs cfn-init.
	EveryBoot bool `json:"everyBoot,omitempty"`
	BootsInit bool `json:"bootsInit,omitempty"`
	// Suspect means that the host had been updated before it was first seen, in a way that is not known.
	Suspect bool `json:"suspect,omitempty"`
}

// digestOf hashes the bootstrap of every host, even an empty one: a later addition is a change.
// It takes each as if it were seen for the first time.
func digestOf(_ context.Context, r *check.Region, source *check.Source) (d digest, err error) {
	// Hosts are hashed without exports: an imported one cannot change, but a listing can miss it.
	t := source.Template
	evaluator := template.NewEvaluator(t, source.Environment())
	var resources []cloud.StackResource
	for _, resource := range t.Get("Resources").All() {
		if userDataAt[resource.Get("Type").Value()] != nil {
			if resources, err = source.Resources(); err != nil {
				return d, err
			}
		}
	}
	physicalIDs := map[string]string{}
	for _, resource := range resources {
		physicalIDs[resource.LogicalID] = resource.PhysicalID
	}
	for _, resource := range resources {
		id, declared := resource.LogicalID, t.Get("Resources", resource.LogicalID)
		if userDataAt[declared.Get("Type").Value()] == nil || resource.PhysicalID == "" {
			continue
		}
		h := hashHost(r.Env, source, evaluator, id)
		h.PhysicalID = resource.PhysicalID
		if h.Type == "" {
			undone := source.RolledBack() && !resource.UpdatedAt.Before(source.ChangedAt())
			hasInit := slices.ContainsFunc(slices.Collect(maps.Keys(h.Items)), func(path string) bool { return inInit(path) && under(h.Applies, path) })
			h.Suspect = resource.Status == "UPDATE_COMPLETE" && !undone && hasInit && !h.Hooked && !h.BootsInit
		} else if !h.launch(r.Env, t, evaluator, id, physicalIDs) {
			continue
		}
		check.Put(&d.Hosts, id, h)
	}
	return d, evaluator.Err()
}

func hashHost(e check.Env, source *check.Source, evaluator *template.Evaluator, id string) host {
	t := source.Template
	resourceType := t.Get("Resources", id, "Type").Value()
	b := bootstrap{
		logicalID: id, stack: source.Name, userData: decoded(evaluator.Resolve(t.Get("Resources", id)).Get(userDataAt[resourceType]...)),
		initOf: func(id string) *template.Node {
			return evaluator.Resolve(t.Get("Resources", id, "Metadata")).Get(initKey)
		},
	}
	pathsOf := func(configs []config) (paths []string) {
		for _, c := range configs {
			paths = append(paths, b.pathOf(e, c))
		}
		return paths
	}
	h := host{Hashing: e.Hashing(), EveryBoot: b.runsAtEveryBoot(), Applies: []string{userDataPath}}
	own := b.configs(id, "")
	applied, calls := b.configsRunBy(textOf(b.userData), own)
	if h.BootsInit = h.EveryBoot && len(applied) > 0; !calls {
		// The image may call cfn-init itself.
		applied = own
	}
	for watched, configs := range b.hooks(applied) {
		path := strings.Split(watched, ".")
		check.Put(&h.Watches, watched, e.Masker.Hash(evaluator.Resolve(t.Get(path[:2]...)).Get(path[2:]...).Canonical()))
		check.Put(&h.Reruns, watched, pathsOf(configs))
		applied = append(slices.Clip(applied), configs...)
	}
	h.Hooked = len(h.Watches) > 0
	h.Applies = slices.Compact(slices.Sorted(slices.Values(append(h.Applies, pathsOf(applied)...))))
	for _, c := range slices.Concat(own, applied) {
		hashInit(e, &h, b.pathOf(e, c), nil, c.body)
	}
	// A launch template's new user data is meant for the hosts to come, so only an instance's counts.
	if resourceType != instanceType {
		h.Type = resourceType
	} else if b.userData != nil {
		check.Put(&h.Items, userDataPath, e.Masker.Hash(b.userData.Canonical()))
	}
	return h
}

func (b bootstrap) pathOf(e check.Env, c config) string {
	path := initPath + "/" + e.SafeKey(c.name)
	if c.resource != b.logicalID {
		return "/Resources/" + c.resource + path
	}
	return path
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

// hashInit goes down from a config to the things that people name: files/PATH, packages/yum/NAME.
func hashInit(e check.Env, h *host, config string, path []string, value *template.Node) {
	depth := 2
	if len(path) > 0 && (path[0] == "packages" || path[0] == "services") {
		depth = 3
	}
	if function, _ := value.Call(); value.Is(template.Map) && function == "" && len(path) < depth {
		for key, member := range value.All() {
			hashInit(e, h, config, append(slices.Clip(path), e.SafeKey(key)), member)
		}
	} else if value != nil {
		check.Put(&h.Items, config+check.PathOf(path...), e.Masker.Hash(value.Canonical()))
	}
}

func inInit(path string) bool { return strings.Contains(path, initPath) }

func under(configs []string, path string) bool {
	return slices.ContainsFunc(configs, func(config string) bool { return drift.Related(config, path) })
}

func after(fresh, earlier check.Remembered[digest]) digest {
	hosts := maps.Clone(fresh.Data.Hosts)
	for id, h := range hosts {
		if before, ok := earlier.Data.Hosts[id]; ok {
			hosts[id] = h.after(before)
		}
	}
	return digest{Hosts: hosts}
}

func (h host) replaced(earlier host) bool {
	if h.Type == "" {
		return h.PhysicalID != earlier.PhysicalID
	}
	return h.Users != earlier.Users || h.Rolls && h.Hashing == earlier.Hashing && h.Launch != earlier.Launch
}

// matters reports whether an item is, or was, meant to be on the host. Format version 1 knew only the host's own Init.
func (h host) matters(path string, earlier host) bool {
	if _, pending := earlier.Pending[path]; pending {
		return true
	}
	return (under(h.Applies, path) || under(earlier.Applies, path)) && (earlier.Applies != nil || !strings.HasPrefix(path, "/Resources/"))
}

// after works out what has not reached the host, given how it stood before.
func (h host) after(earlier host) host {
	h.Pending, h.Suspect = nil, false
	if h.replaced(earlier) {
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
		if hash != h.Items[path] && h.matters(path, earlier) && (!sameKey || !h.received(path, earlier)) {
			check.Put(&h.Pending, path, hash)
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
		if h.Watches[watched] != hash && (earlier.Reruns == nil || under(earlier.Reruns[watched], path) || under(h.Reruns[watched], path)) {
			return true
		}
	}
	return false
}
