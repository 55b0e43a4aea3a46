package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

// visibleSets returns the StackSets that the caller sees under its CallAs.
func (s *Server) visibleSets(r *request) ([]*StackSet, *Fault) {
	delegated := r.form.Get("CallAs") == "DELEGATED_ADMIN"
	if delegated && !slices.Contains(s.estate.DelegatedAdmins, r.Account) {
		return nil, invalid("Account used is not a delegated administrator")
	}
	return keep(s.estate.StackSets, func(set *StackSet) bool {
		if delegated {
			return set.Region == r.Region && set.Account == s.estate.Management && set.ServiceManaged
		}
		return set.Region == r.Region && set.Account == r.Account
	}), nil
}

func (s *Server) findStackSet(r *request) (*StackSet, *Fault) {
	sets, fault := s.visibleSets(r)
	if fault != nil {
		return nil, fault
	}
	name := r.form.Get("StackSetName")
	for _, set := range sets {
		if !set.Deleted && (set.Name == name || set.ID() == name) {
			s.settle(set, r.now)
			return set, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "StackSetNotFoundException", "StackSet %s not found", name)
}

type stackSetXML struct {
	ID                         string `xml:"StackSetId"`
	StackSetName, Status       string
	PermissionModel            string
	ManagedExecution           struct{ Active bool }
	DriftStatus                string         `xml:",omitempty"`
	StackSetARN, TemplateBody  string         `xml:",omitempty"`
	Parameters                 []parameterXML `xml:"Parameters>member"`
	Tags                       []tagXML       `xml:"Tags>member"`
	StackSetDriftDetectionInfo *progressXML   `xml:"StackSetDriftDetectionDetails"`
}

func (set *StackSet) summary() stackSetXML {
	x := stackSetXML{ID: set.ID(), StackSetName: set.Name, Status: "ACTIVE", PermissionModel: "SELF_MANAGED"}
	x.ManagedExecution.Active = set.ManagedExecution
	if set.Deleted {
		x.Status = "DELETED"
	}
	if set.ServiceManaged {
		x.PermissionModel = "SERVICE_MANAGED"
	}
	return x
}

func (s *Server) listStackSets(r *request) (any, *Fault) {
	sets, fault := s.visibleSets(r)
	if fault != nil {
		return nil, fault
	}
	status := r.form.Get("Status")
	summaries, next, fault := page(s, r, keep(convert(sets, func(set *StackSet) stackSetXML {
		s.settle(set, r.now)
		x := set.summary()
		x.DriftStatus = set.lastCompleted(r.now).DriftStatus
		return x
	}), func(x stackSetXML) bool { return status == "" || x.Status == status }), 100)
	return struct {
		Summaries []stackSetXML `xml:"Summaries>member"`
		NextToken string        `xml:",omitempty"`
	}{summaries, next}, fault
}

func (s *Server) describeStackSet(r *request) (any, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, fault
	}
	x := set.summary()
	x.StackSetARN, x.TemplateBody = set.arn(), cmp.Or(set.Template, `{"Resources":{}}`)
	x.Parameters, x.Tags = parametersXML(set.Parameters), tagsXML(set.Tags)
	x.StackSetDriftDetectionInfo = set.lastCompleted(r.now)
	return struct{ StackSet stackSetXML }{x}, nil
}

type instanceXML struct {
	StackSetID              string `xml:"StackSetId"`
	StackID                 string `xml:"StackId,omitempty"`
	Account, Region, Status string
	StatusReason            string `xml:",omitempty"`
	StackInstanceStatus     struct{ DetailedStatus string }
	DriftStatus             string
	LastDriftCheckTimestamp string         `xml:",omitempty"`
	LastOperationID         string         `xml:"LastOperationId,omitempty"`
	Overrides               []parameterXML `xml:"ParameterOverrides>member"`
}

func (i *Instance) summary(set *StackSet) instanceXML {
	x := instanceXML{
		StackSetID: set.ID(), Account: i.Account, Region: i.Region,
		Status: cmp.Or(i.Status, "CURRENT"), StatusReason: i.StatusReason, LastOperationID: i.lastOperation,
		DriftStatus: cmp.Or(i.DriftStatus, "NOT_CHECKED"), LastDriftCheckTimestamp: stamp(i.CheckedAt),
	}
	x.StackInstanceStatus.DetailedStatus = cmp.Or(i.DetailedStatus, "SUCCEEDED")
	if i.Stack != nil {
		x.StackID = i.Stack.ID()
	}
	return x
}

// filters reads a list of Name and Values pairs.
func (r *request) filters() map[string]string {
	filters := map[string]string{}
	for i := 1; r.form.Has(fmt.Sprintf("Filters.member.%d.Name", i)); i++ {
		filters[r.form.Get(fmt.Sprintf("Filters.member.%d.Name", i))] = r.form.Get(fmt.Sprintf("Filters.member.%d.Values", i))
	}
	return filters
}

func passes(filter, value string) bool { return filter == "" || filter == value }

func (s *Server) listStackInstances(r *request) (any, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, fault
	}
	filters, account, region := r.filters(), r.form.Get("StackInstanceAccount"), r.form.Get("StackInstanceRegion")
	instances, next, fault := page(s, r, keep(set.Instances, func(i *Instance) bool {
		return passes(account, i.Account) && passes(region, i.Region) &&
			passes(filters["DRIFT_STATUS"], cmp.Or(i.DriftStatus, "NOT_CHECKED")) &&
			passes(filters["DETAILED_STATUS"], cmp.Or(i.DetailedStatus, "SUCCEEDED")) &&
			passes(filters["LAST_OPERATION_ID"], i.lastOperation)
	}), 100)
	return struct {
		Summaries []instanceXML `xml:"Summaries>member"`
		NextToken string        `xml:",omitempty"`
	}{convert(instances, func(i *Instance) instanceXML { return i.summary(set) }), next}, fault
}

func (set *StackSet) findInstance(r *request) (*Instance, *Fault) {
	if i := set.byPlace[place{r.form.Get("StackInstanceAccount"), r.form.Get("StackInstanceRegion")}]; i != nil {
		return i, nil
	}
	return nil, refuse(http.StatusNotFound, "StackInstanceNotFoundException", "Stack instance not found")
}

func (s *Server) describeStackInstance(r *request) (any, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, fault
	}
	instance, fault := set.findInstance(r)
	if fault != nil {
		return nil, fault
	}
	x := instance.summary(set)
	x.Overrides = parametersXML(instance.Overrides)
	return struct{ StackInstance instanceXML }{x}, nil
}

// listInstanceDrifts returns the latest results whichever operation the call names, as AWS documents.
func (s *Server) listInstanceDrifts(r *request) (any, *Fault) {
	set, fault := s.findStackSet(r)
	if fault != nil {
		return nil, fault
	}
	op := set.operation(r.form.Get("OperationId"))
	if op == nil || s.options.Unknowns.OlderOperationNotFound && op != set.operations[len(set.operations)-1] {
		return nil, refuse(http.StatusNotFound, "OperationNotFoundException", "Detect Drift Operation not found")
	}
	instance, fault := set.findInstance(r)
	if fault != nil {
		return nil, fault
	}
	rows, next, fault := page(s, r, filterRows(instance.results, r.members("StackInstanceResourceDriftStatuses")), 100)
	return struct {
		Summaries []driftXML `xml:"Summaries>member"`
		NextToken string     `xml:",omitempty"`
	}{convert(rows, func(row result) driftXML { return row.summary(instance.Stack) }), next}, fault
}
