AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  Forwards this account and Region's write calls to driftsweep, which rechecks what they name. Roll it out to every
  Region that has stacks, and to us-east-1, where IAM and Route 53 log.

Parameters:
  BusArn:
    Type: String
    Description: The sweeper's RecheckBusArn output.
    AllowedPattern: '^arn:[a-z-]+:events:[a-z0-9-]+:\d{12}:event-bus/.+$'
  PermissionsBoundaryName:
    Type: String
    Description: Name of a policy in this account to use as the permissions boundary.
    Default: ""

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryName, ""]]
  # The sweeper has a rule of its own in its account and Region.
  IsElsewhere: !Not
    - !And
      - !Equals [!Select [3, !Split [":", !Ref BusArn]], !Ref AWS::Region]
      - !Equals [!Select [4, !Split [":", !Ref BusArn]], !Ref AWS::AccountId]

Resources:
  Rule:
    Type: AWS::Events::Rule
    Condition: IsElsewhere
    Properties:
      Description: Forwards write calls and stacks' status changes to driftsweep.
      # The same as RecheckRule's in template.yaml, which has the reasons.
      EventPattern:
        source: [{prefix: aws.}]
        detail-type: [AWS API Call via CloudTrail, CloudFormation Stack Status Change]
        detail:
          errorCode: [{exists: false}]
          readOnly: [{exists: false}, false]
          eventCategory: [{exists: false}, Management]
          eventSource: [{exists: false}, {anything-but: [cloudformation.amazonaws.com, sts.amazonaws.com]}]
          userIdentity:
            invokedBy: [{exists: false}, {anything-but: [cloudformation.amazonaws.com]}]
          eventName:
            - exists: false
            - anything-but: [
                CreateLogStream, StartQuery, CreateGrant, RetireGrant, CreateNetworkInterface, DeleteNetworkInterface,
                RunInstances, CreateFleet, RunTask, StartBuild, StartExecution, RegisterTargets, DeregisterTargets,
                SubmitTaskStateChange, SubmitContainerStateChange, UpdateInstanceInformation, UpdateInstanceAssociationStatus,
                PutInventory, PutComplianceItems, PutEvaluations, PutImage, InitiateLayerUpload, UploadLayerPart, CompleteLayerUpload]
      Targets:
        - {Id: driftsweep, Arn: !Ref BusArn, RoleArn: !GetAtt Role.Arn}

  Role:
    Type: AWS::IAM::Role
    Condition: IsElsewhere
    Properties:
      PermissionsBoundary: !If
        - HasBoundary
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundaryName}
        - !Ref AWS::NoValue
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sts:AssumeRole
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        - PolicyName: forward
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: events:PutEvents, Resource: !Ref BusArn}

  # Gives the stack a resource where the others are left out.
  Placeholder:
    Type: AWS::CloudFormation::WaitConditionHandle
