package change

import (
	"context"
	"maps"
	"regexp"
	"strings"
	"time"

	"driftsweep/internal/cfn/template"
	"driftsweep/internal/check"
	"driftsweep/internal/cloud"
	"driftsweep/internal/mask"
)

// A resource writes to another if one of its own properties names it, and both belong to one service: a subscription
// and its topic, an attachment and its gateway. A custom resource, or one whose purpose is to join two, may write to whatever it names.

const anyService = "*"

var joins = regexp.MustCompile(`(Associations?|Attachment|ScalableTarget)$`)

var jsonWords = regexp.MustCompile(`[\w/][^"\\]*`)

func serviceOf(resourceType string) string {
	if isCustom(resourceType) || joins.MatchString(resourceType) {
		return anyService
	}
	return resourceType[:max(strings.LastIndex(resourceType, "::"), 0)]
}

func writeKey(service, id string) string { return service + " " + lastPart(id) }

// writesOf marks what a resource names. The marks are too short to give a value away.
func writesOf(r cloud.StackResource, properties *template.Node, physicalIDs map[string]string) (writes marks) {
	service := serviceOf(r.Type)
	var visit func(n *template.Node)
	visit = func(n *template.Node) {
		id := n.Value()
		switch function, argument := n.Call(); {
		case function == "Ref", function == "Fn::GetAtt":
			logicalID, _ := argument.Attribute()
			id = physicalIDs[logicalID]
		case function != "" || service == anyService:
			for _, member := range n.Fields {
				visit(member)
			}
		}
		for _, item := range n.Items {
			visit(item)
		}
		ids := []string{id}
		if isCustom(r.Type) && strings.Contains(id, `"`) {
			// The CDK gives a custom resource its whole call as JSON in a string.
			ids = jsonWords.FindAllString(mask.Text(id), -1)
		}
		for _, id := range ids {
			if id != "" && id != "true" && id != "false" && lastPart(id) != lastPart(r.PhysicalID) && !strings.ContainsAny(id, " \n") && mayBeShown(id) {
				writes = writes.with(writeKey(service, id))
			}
		}
	}
	for key, member := range properties.All() {
		if key != "ServiceToken" && !mask.SecretName(key) {
			visit(member)
		}
	}
	return writes
}

func mayBeShown(text string) bool { return mask.Text(text) == text }

// letGoFor is how long it is remembered that a resource lost a writer.
const letGoFor = 35 * 24 * time.Hour

// noteLetGo remembers what the stack's earlier version wrote to, where the resource that did so has gone or names another.
func noteLetGo(fresh, earlier check.Remembered[inventory]) inventory {
	inv, writes := fresh.Data, map[string]marks{}
	inv.LetGo = maps.Clone(inv.LetGo)
	for _, r := range inv.Resources {
		writes[r.LogicalID] = r.Writes
	}
	for mark, at := range earlier.Data.LetGo {
		if fresh.ChangedAt.Sub(at) < letGoFor {
			check.Put(&inv.LetGo, mark, check.Latest(at, inv.LetGo[mark]))
		}
	}
	for _, r := range earlier.Data.Resources {
		for mark := range r.Writes.all {
			if _, still := writes[r.LogicalID].find(mark); !still {
				check.Put(&inv.LetGo, mark, fresh.ChangedAt)
			}
		}
	}
	return inv
}

// writer is a deployment of a resource that writes to another.
type writer struct {
	resourceType string
	at           time.Time
}

// writers holds the Region's recent deployments, by the mark of what each writes to.
type writers map[string][]writer

func (w writers) add(inv inventory) {
	for _, r := range inv.Resources {
		for mark := range r.Writes.all {
			w[mark] = append(w[mark], writer{resourceType: r.Type, at: r.UpdatedAt})
		}
	}
	w.addLetGo(inv.LetGo)
}

func (w writers) addLetGo(letGo map[string]time.Time) {
	for mark, at := range letGo {
		w[mark] = append(w[mark], writer{at: at})
	}
}

// to finds a deployment since the given time that writes to a resource. One queue does not write to another.
func (w writers) to(r *resource, since time.Time) *writer {
	for _, service := range []string{anyService, serviceOf(r.Type)} {
		for _, found := range w[shortHash(writeKey(service, r.PhysicalID))] {
			if found.at.After(since) && found.resourceType != r.Type {
				return &found
			}
		}
	}
	return nil
}

// longestDeployment is how long after its stack's deployment began a resource may still be changed by it.
const longestDeployment = 12 * time.Hour

// writersSince goes through the stacks that have been deployed since a time, whether or not the sweep is about them.
// One that cannot be read explains nothing, so the change is reported.
func (v *visit) writersSince(ctx context.Context, since time.Time, latest map[string]cloud.Stack) (writers, error) {
	w, known := writers{}, map[string]*check.Stack{}
	w.addLetGo(v.diary.LetGo)
	for _, s := range v.Stacks {
		known[s.ID] = s
	}
	for id := range v.memory.Loaded() {
		// A recheck has described only a few stacks.
		if _, described := latest[id]; !described && v.Focus != nil {
			w.add(v.memory.Get(id).Data)
		}
	}
	for id, now := range latest {
		s := known[id]
		if s == nil {
			s = &check.Stack{Stack: now}
		}
		changedAt := check.Latest(now.CreatedAt, now.UpdatedAt)
		if changedAt.Before(since.Add(-longestDeployment)) {
			continue
		}
		if known[id] != nil && isUnchanged(s, now) {
			if inv, current := v.memory.Current(s); current {
				w.add(inv)
				continue
			}
		}
		inv, err := v.inventoryNow(ctx, s, now)
		if check.Interrupted(err) {
			return nil, err
		}
		w.add(noteLetGo(check.Remembered[inventory]{ChangedAt: changedAt, Data: inv}, v.memory.Get(id)))
	}
	return w, nil
}

func isUnchanged(s *check.Stack, now cloud.Stack) bool {
	return s.Status == now.Status && now.UpdatedAt.Sub(s.ChangedAt()) < time.Second
}

// inventoryNow reads a stack that the visit has no inventory of, even while it is being deployed.
func (v *visit) inventoryNow(ctx context.Context, s *check.Stack, now cloud.Stack) (inventory, error) {
	key := now.ID + now.Status + now.UpdatedAt.String()
	if inv, read := v.strangers[key]; read {
		return inv, nil
	}
	body, err := v.Cloud.Lookups(v.Account, v.Name).Template(ctx, now.ID)
	if err != nil {
		return inventory{}, err
	}
	source := &check.Source{Stack: s}
	if source.Template, err = template.Parse(body); err != nil {
		return inventory{}, err
	}
	listed, err := v.Cloud.Stacks(v.Account, v.Name).Resources(ctx, now.ID)
	if err != nil {
		return inventory{}, err
	}
	inv, err := takeInventory(v.Region, source, listed)
	if err == nil && !strings.HasSuffix(now.Status, "_IN_PROGRESS") {
		check.Put(&v.strangers, key, inv)
	}
	return inv, err
}
