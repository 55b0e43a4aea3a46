package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func splitSelector(selector string) (name, version string) {
	if _, path, isARN := strings.Cut(selector, ":parameter"); isARN {
		selector = path
	}
	name, version, _ = strings.Cut(selector, ":")
	return name, version
}

func parameterARN(r *request, name string) string {
	return fmt.Sprintf("arn:%s:ssm:%s:%s:parameter/%s", partition(r.Region), r.Region, r.Account, strings.TrimPrefix(name, "/"))
}

type parameterJSON struct {
	ARN, Name, Type, Value string
	Selector               string `json:",omitempty"`
	Version                int
	LastModifiedDate       float64
}

func (s *Server) readParameter(r *request, selector string) (parameterJSON, bool) {
	name, pinned := splitSelector(selector)
	p := s.index.parameters[place{r.Account, r.Region}][name]
	if p == nil {
		return parameterJSON{}, false
	}
	x := parameterJSON{ARN: parameterARN(r, name), Name: name, Type: "String", Version: len(p.Values), LastModifiedDate: epoch(p.ModifiedAt)}
	if pinned != "" {
		x.Selector = ":" + pinned
		x.Version, _ = strconv.Atoi(pinned)
	}
	if x.Version < 1 || x.Version > len(p.Values) {
		return parameterJSON{}, false
	}
	x.Value = p.Values[x.Version-1]
	if p.Secure {
		x.Type = "SecureString"
		if !r.input.WithDecryption {
			x.Value = "AQICAHh" + uuid(x.Value)
		}
	}
	return x, true
}

func (s *Server) getParameter(r *request) (any, *Fault) {
	p, found := s.readParameter(r, r.input.Name)
	if !found {
		return nil, refuse(http.StatusBadRequest, "ParameterNotFound", "")
	}
	return struct{ Parameter parameterJSON }{p}, nil
}

func (s *Server) getParameters(r *request) (any, *Fault) {
	if n := len(r.input.Names); n < 1 || n > 10 {
		return nil, refuse(http.StatusBadRequest, "ValidationException", "Member must have length between 1 and 10")
	}
	var reply struct {
		Parameters        []parameterJSON
		InvalidParameters []string
	}
	for _, selector := range r.input.Names {
		if p, found := s.readParameter(r, selector); found {
			reply.Parameters = append(reply.Parameters, p)
		} else {
			reply.InvalidParameters = append(reply.InvalidParameters, selector)
		}
	}
	return reply, nil
}

type eventJSON struct {
	ID                                                          string `json:"EventId"`
	EventName, EventSource, ReadOnly, Username, CloudTrailEvent string
	EventTime                                                   float64
}

func (e Event) summary() eventJSON {
	type identity struct {
		Type      string `json:"type"`
		ARN       string `json:"arn"`
		InvokedBy string `json:"invokedBy,omitempty"`
	}
	id := uuid(e.Account, e.Name, e.ResourceName, e.Principal)
	return eventJSON{
		ID: id, EventName: e.Name, EventSource: e.Source, ReadOnly: strconv.FormatBool(e.ReadOnly),
		Username: e.Principal[strings.LastIndex(e.Principal, "/")+1:], EventTime: epoch(e.Time),
		CloudTrailEvent: encode(struct {
			Identity  identity `json:"userIdentity"`
			Time      string   `json:"eventTime"`
			Source    string   `json:"eventSource"`
			Name      string   `json:"eventName"`
			Region    string   `json:"awsRegion"`
			ErrorCode string   `json:"errorCode,omitempty"`
			ID        string   `json:"eventID"`
			ReadOnly  bool     `json:"readOnly"`
		}{
			identity{"AssumedRole", e.Principal, e.InvokedBy},
			e.Time.UTC().Format(time.RFC3339), e.Source, e.Name, e.Region, e.ErrorCode, id, e.ReadOnly,
		}),
	}
}

func (s *Server) lookupEvents(r *request) (any, *Fault) {
	in := r.input
	if len(in.LookupAttributes) != 1 || in.LookupAttributes[0].AttributeKey != "ResourceName" {
		return nil, refuse(http.StatusBadRequest, "InvalidLookupAttributesException", "The simulator looks up one ResourceName")
	}
	if in.EndTime != 0 && in.StartTime > in.EndTime {
		return nil, refuse(http.StatusBadRequest, "InvalidTimeRangeException", "The start time is after the end time")
	}
	events := keep(s.estate.Events, func(e Event) bool {
		at := epoch(e.Time)
		return e.Account == r.Account && e.Region == r.Region && e.ResourceName == in.LookupAttributes[0].AttributeValue &&
			at >= in.StartTime && (in.EndTime == 0 || at <= in.EndTime) && e.Time.After(r.now.AddDate(0, 0, -90))
	})
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	events, next, fault := page(s, r, events, 50)
	return struct {
		Events    []eventJSON
		NextToken string `json:",omitempty"`
	}{convert(events, Event.summary), next}, fault
}
