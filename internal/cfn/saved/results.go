package saved

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"driftsweep/internal/cfn/property"
	"driftsweep/internal/drift"
)

// resultKeys hold the results of the three commands.
var resultKeys = []string{"StackResourceDrifts", "StackResourceDrift", "Summaries"}

// neededFields say which resource a result is about and what was found.
var neededFields = []string{"StackId", "LogicalResourceId", "ResourceType", "StackResourceDriftStatus"}

var statuses = []string{
	drift.StatusInSync, drift.StatusModified, drift.StatusDeleted, drift.StatusUnknown, drift.StatusNotChecked, "UNSUPPORTED",
}

type resourceKey struct{ stackID, logicalID string }

// collector gathers the results from decoded documents.
type collector struct {
	Output
	documents, results int
	positions          map[resourceKey]int
	unfinished         map[string]bool
	// stackID is that of the latest result.
	stackID string
}

func (c *collector) document(value any) error {
	c.documents++
	return c.add(value)
}

// add takes a page, a result, or a list of either.
func (c *collector) add(value any) error {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			if err := c.add(item); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		for _, key := range resultKeys {
			if results, isPage := v[key]; isPage {
				return c.page(key, results, property.TextAt(v, "NextToken") != "")
			}
		}
		return c.result(v)
	}
	return errNotDrift
}

func (c *collector) page(key string, results any, more bool) error {
	if results == nil {
		return fmt.Errorf("its %s has no value, so the file was cut short or edited: save the output again", key)
	}
	c.stackID = ""
	err := c.add(results)
	if key == "StackResourceDrift" {
		return err
	}
	// Only a page of the same stack finishes one, and an empty page does not say whose it is.
	delete(c.unfinished, "")
	if delete(c.unfinished, c.stackID); more {
		c.unfinished[c.stackID] = true
	}
	return err
}

func (c *collector) result(object map[string]any) error {
	c.results++
	missing := slices.DeleteFunc(slices.Clone(neededFields), func(key string) bool { return property.TextAt(object, key) != "" })
	if len(missing) > 0 {
		if object["StackResourceDriftStatus"] == nil && object["PropertyDifferences"] == nil && object["ExpectedProperties"] == nil {
			return errNotDrift
		}
		return fmt.Errorf("result %d has no %s: keep whole results in --query, and check that the file was not cut short",
			c.results, strings.Join(missing, ", "))
	}
	r, err := toResource(object)
	if err != nil {
		return fmt.Errorf("result %d %w", c.results, err)
	}
	c.stackID = r.StackID
	key := resourceKey{r.StackID, r.LogicalID}
	if i, seen := c.positions[key]; !seen {
		c.positions[key], c.Resources = len(c.Resources), append(c.Resources, r)
	} else if !r.CheckedAt.Before(c.Resources[i].CheckedAt) {
		c.Resources[i] = r
	}
	return nil
}

func toResource(object map[string]any) (drift.Resource, error) {
	text := func(key string) string {
		if object[key] == nil {
			return ""
		}
		return property.Encode(object[key])
	}
	r := drift.Resource{
		StackID: text("StackId"), LogicalID: text("LogicalResourceId"), PhysicalID: text("PhysicalResourceId"),
		Type: text("ResourceType"), Status: text("StackResourceDriftStatus"), Reason: text("DriftStatusReason"),
		Expected: text("ExpectedProperties"), Actual: text("ActualProperties"),
	}
	if !slices.Contains(statuses, r.Status) {
		return r, errors.New("has a StackResourceDriftStatus that is none of " + strings.Join(statuses, ", "))
	}
	var err error
	if r.CheckedAt, err = parseTime(text("Timestamp")); err != nil {
		return r, err
	}
	r.Differences, err = toDifferences(object["PropertyDifferences"])
	return r, err
}

var errDifferences = errors.New("has PropertyDifferences without a PropertyPath, DifferenceType, ExpectedValue " +
	"and ActualValue each: keep them whole in --query, and give ConvertTo-Json a -Depth of 10")

func toDifferences(value any) ([]drift.Difference, error) {
	list, isList := value.([]any)
	if !isList && value != nil {
		return nil, errDifferences
	}
	var differences []drift.Difference
	for _, item := range list {
		object, _ := item.(map[string]any)
		expected, hasExpected := object["ExpectedValue"]
		actual, hasActual := object["ActualValue"]
		d := drift.Difference{
			Path: property.TextAt(object, "PropertyPath"), Type: property.TextAt(object, "DifferenceType"),
			Expected: property.Encode(expected), Actual: property.Encode(actual),
		}
		if d.Path == "" || d.Type == "" || !hasExpected && d.Type != drift.Add || !hasActual && d.Type != drift.Remove {
			return nil, errDifferences
		}
		differences = append(differences, d)
	}
	return differences, nil
}

// parseTime reads ISO 8601, which version 2 of the AWS CLI prints, and the seconds since 1970 of version 1.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	const year5000 = 95e9
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && seconds < year5000 {
		return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC(), nil
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("has a Timestamp that is neither ISO 8601 nor seconds since 1970")
}
