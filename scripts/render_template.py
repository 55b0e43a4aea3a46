"""Print a template as CloudFormation would deploy it: transformed, with parameters and conditions applied.

Usage: render_template.py TEMPLATE ACCOUNT REGION [PARAMETER=VALUE ...]

Physical ids are made up from logical ids. A reference to a resource that its condition switches off,
or a dependency cycle, is an error.
"""

import graphlib
import json
import os
import re
import sys
from typing import Any

from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

STACK = "driftsweep"
NO_VALUE = object()


def transform(template: dict[str, Any], parameters: dict[str, str]) -> dict[str, Any]:
    """Run the SAM transform, with each local path as the key of an uploaded artifact."""
    if "Transform" not in template:
        return template
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        for key in ("CodeUri", "DefinitionUri"):
            if key in properties:
                properties[key] = "s3://artifacts/" + properties[key]
    return Translator({}, Parser()).translate(template, parameters)


class Renderer:
    """Evaluates the intrinsic functions that this project's templates use."""

    def __init__(self, template: dict[str, Any], account: str, region: str, parameters: dict[str, str]) -> None:
        self.template, self.account, self.region = template, account, region
        self.values: dict[str, Any] = {
            **parameters,
            "AWS::AccountId": account,
            "AWS::Region": region,
            "AWS::Partition": "aws",
            "AWS::StackName": STACK,
            "AWS::StackId": f"arn:aws:cloudformation:{region}:{account}:stack/{STACK}/00000000-0000-0000-0000-000000000000",
            "AWS::NoValue": NO_VALUE,
        }
        self.resources = {
            name: resource
            for name, resource in template["Resources"].items()
            if "Condition" not in resource or self.condition(resource["Condition"])
        }
        self.used: set[str] = set()

    def condition(self, name: str) -> bool:
        return bool(self.evaluate(self.template["Conditions"][name]))

    def attribute(self, name: str, attribute: str) -> str:
        if name not in self.resources:
            sys.exit(f"{name} is referred to but not created")
        self.used.add(name)
        here = f"{self.region}:{self.account}"
        resource = self.resources[name]
        physical = {"AWS::S3::Bucket": f"{STACK}-local"}.get(resource["Type"], name)
        arns = {
            "AWS::S3::Bucket": f"arn:aws:s3:::{physical}",
            "AWS::SNS::Topic": f"arn:aws:sns:{here}:{STACK}" if name == "Topic" else f"arn:aws:sns:{here}:{name}",
            "AWS::StepFunctions::StateMachine": f"arn:aws:states:{here}:stateMachine:{STACK}",
            "AWS::Lambda::Function": f"arn:aws:lambda:{here}:function:{name}",
            "AWS::IAM::Role": f"arn:aws:iam::{self.account}:role{resource.get('Properties', {}).get('Path', '/')}{name}",
            "AWS::IAM::ManagedPolicy": f"arn:aws:iam::{self.account}:policy/{name}",
            "AWS::Events::EventBus": f"arn:aws:events:{here}:event-bus/{name}",
            "AWS::Events::Rule": f"arn:aws:events:{here}:rule/{name}",
            "AWS::KMS::Key": f"arn:aws:kms:{here}:key/{name}",
            "AWS::Logs::LogGroup": f"arn:aws:logs:{here}:log-group:{name}:*",
        }
        arn = arns.get(resource["Type"], f"arn:aws:{resource['Type'].split('::')[1].lower()}:{here}:{name}")
        if attribute == "Arn" or resource["Type"] in ("AWS::SNS::Topic", "AWS::IAM::ManagedPolicy"):
            return arn
        if resource["Type"] == "AWS::StepFunctions::StateMachine":
            return STACK if attribute == "Name" else arn
        return "https://reports.example.com/" if attribute == "FunctionUrl" else physical

    def reference(self, text: str) -> Any:
        name, _, attribute = text.partition(".")
        return self.values[text] if text in self.values else self.attribute(name, attribute)

    def substitute(self, argument: Any) -> str:
        text, own = (argument, {}) if isinstance(argument, str) else (argument[0], self.evaluate(argument[1]))
        return re.sub(r"\$\{([^}!]+)\}", lambda match: str(own.get(match[1]) or self.reference(match[1])), text)

    def evaluate(self, node: Any) -> Any:
        if isinstance(node, list):
            return [item for item in map(self.evaluate, node) if item is not NO_VALUE]
        if not isinstance(node, dict):
            return node
        function, argument = next(iter(node.items())) if len(node) == 1 else ("", None)
        match function:
            case "Ref":
                return self.reference(argument)
            case "Fn::GetAtt":
                return self.reference(argument if isinstance(argument, str) else ".".join(argument))
            case "Fn::Sub":
                return self.substitute(argument)
            case "Fn::If":
                return self.evaluate(argument[1 if self.condition(argument[0]) else 2])
            case "Condition" if isinstance(argument, str):
                return self.condition(argument)
            case _ if function.startswith("Fn::"):
                return apply(function, self.evaluate(argument))
        evaluated = {key: self.evaluate(value) for key, value in node.items()}
        return {key: value for key, value in evaluated.items() if value is not NO_VALUE}

    def render(self) -> dict[str, Any]:
        rendered: dict[str, Any] = {}
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for name, resource in self.resources.items():
            after = resource.get("DependsOn", [])
            self.used = {after} if isinstance(after, str) else set(after)
            rendered[name] = {**resource, "Properties": self.evaluate(resource.get("Properties", {}))}
            order.add(name, *self.used)
        order.prepare()
        for name, resource in rendered.items():
            resource["PhysicalId"] = self.reference(name)
        outputs = {
            name: self.evaluate(output["Value"])
            for name, output in self.template.get("Outputs", {}).items()
            if "Condition" not in output or self.condition(output["Condition"])
        }
        documents = {name: resource["Properties"] for name, resource in rendered.items()}
        parameters = {name: self.values[name] for name in self.template["Parameters"]}
        return {"Parameters": parameters, "Resources": rendered, "Outputs": outputs, "Documents": documents, "Processed": self.template}


def apply(function: str, arguments: list[Any]) -> Any:
    match function:
        case "Fn::Equals":
            return arguments[0] == arguments[1]
        case "Fn::Not":
            return not arguments[0]
        case "Fn::And":
            return all(arguments)
        case "Fn::Split":
            return arguments[1].split(arguments[0])
        case "Fn::Select":
            return arguments[1][int(arguments[0])]
    sys.exit(f"{function} is not implemented")


def main() -> None:
    path, account, region, *overrides = sys.argv[1:]
    os.environ.update(AWS_DEFAULT_REGION=region, AWS_EC2_METADATA_DISABLED="true")
    with open(path, encoding="utf-8") as file:
        template = yaml_parse(file.read())
    given = dict(override.split("=", 1) for override in overrides)
    if unknown := given.keys() - template["Parameters"].keys():
        sys.exit(f"{path} has no parameter {sorted(unknown)}")
    parameters = {name: given[name] if name in given else str(spec["Default"]) for name, spec in template["Parameters"].items()}
    json.dump(Renderer(transform(template, dict(parameters)), account, region, parameters).render(), sys.stdout)


if __name__ == "__main__":
    main()
