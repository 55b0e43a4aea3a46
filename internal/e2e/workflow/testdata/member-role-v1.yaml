# The member role as first released. Accounts that still have it must keep working, so this copy never changes.
AWSTemplateFormatVersion: "2010-09-09"
Description: Lets driftsweep detect drift in this account. It reads settings, never data, and changes no resource.

Parameters:
  SweeperAccountId:
    Type: String
    Description: Account that driftsweep is deployed in.
    AllowedPattern: '^\d{12}$'
  RoleName:
    Type: String
    Description: Must match the sweeper's MemberRoleName.
    Default: driftsweep-member
    AllowedPattern: '^[\w+=,.@-]{1,64}$'
  OperatorRoleArn:
    Type: String
    Description: A role in the sweeper's account that may use this one from the CLI. It can have wildcards, as Identity Center's roles need.
    Default: ""
    AllowedPattern: '^$|^arn:[a-z-]+:iam::\d{12}:role/.+$'
  SweepStackSets:
    Type: String
    Description: Also allow drift operations on this account's own StackSets. Turn it on in the management account.
    Default: "false"
    AllowedValues: ["true", "false"]
  PermissionsBoundaryName:
    Type: String
    Description: Name of a policy in this account to use as the permissions boundary.
    Default: ""

Conditions:
  HasOperator: !Not [!Equals [!Ref OperatorRoleArn, ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryName, ""]]
  SweepsStackSets: !Equals [!Ref SweepStackSets, "true"]

Resources:
  MemberRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Ref RoleName
      PermissionsBoundary: !If
        - HasBoundary
        - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${PermissionsBoundaryName}
        - !Ref AWS::NoValue
      # Naming the roles as principals would break the trust whenever the sweeper is recreated.
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${SweeperAccountId}:root"}
            Action: sts:AssumeRole
            Condition:
              ArnLike:
                aws:PrincipalArn:
                  - !Sub arn:${AWS::Partition}:iam::${SweeperAccountId}:role/driftsweep/*
                  - !If [HasOperator, !Ref OperatorRoleArn, !Ref AWS::NoValue]
      # Detection reads resources with its caller's rights.
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess
      Policies:
        - PolicyName: driftsweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackResourceDrifts
                  - cloudformation:DetectStackDrift
                  - cloudformation:DetectStackResourceDrift
                  - cloudformation:GetTemplate
                  - cloudformation:ListStackResources
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
              - Effect: Allow
                Action:
                  - account:ListRegions
                  - cloudformation:BatchDescribeTypeConfigurations
                  - cloudformation:DescribeStackDriftDetectionStatus
                  - cloudformation:DescribeStacks
                  - cloudformation:ListImports
                  - cloudformation:ListStacks
                  - cloudformation:ListStackSets
                  - cloudtrail:LookupEvents
                  - ssm:GetParameters
                Resource: "*"
              - Effect: Allow
                Action:
                  - cloudformation:DescribeStackInstance
                  - cloudformation:DescribeStackSet
                  - cloudformation:DescribeStackSetOperation
                  - cloudformation:ListStackInstanceResourceDrifts
                  - cloudformation:ListStackInstances
                  - cloudformation:ListStackSetOperationResults
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stackset/*
              # ReadOnlyAccess would let an operation be started but not stopped, so it is both or neither.
              - Effect: !If [SweepsStackSets, Allow, Deny]
                Action:
                  - cloudformation:DetectStackSetDrift
                  - cloudformation:StopStackSetOperation
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:*:stackset/*
              - Sid: NeverReadObjects
                Effect: Deny
                Action: [s3:GetObject, s3:GetObjectVersion, s3:GetObjectTorrent, s3:GetObjectVersionTorrent, s3:GetObjectVersionForReplication]
                Resource: "*"
              - Sid: NeverReadData
                Effect: Deny
                Action:
                  - athena:GetQueryResults*
                  - codecommit:GetBlob
                  - codecommit:GetFile
                  - codecommit:GitPull
                  - cognito-idp:AdminGetUser
                  - cognito-idp:ListUsers*
                  - dynamodb:BatchGetItem
                  - dynamodb:GetItem
                  - dynamodb:GetRecords
                  - dynamodb:PartiQLSelect
                  - dynamodb:Query
                  - dynamodb:Scan
                  - ec2:GetConsoleOutput
                  - ec2:GetConsoleScreenshot
                  - ec2:GetPasswordData
                  - ecr:BatchGetImage
                  - ecr:GetDownloadUrlForLayer
                  - es:ESHttp*
                  - kinesis:GetRecords
                  - kinesis:SubscribeToShard
                  - logs:FilterLogEvents
                  - logs:GetLogEvents
                  - logs:GetLogRecord
                  - logs:GetQueryResults
                  - logs:StartLiveTail
                  - logs:StartQuery
                  - logs:Unmask
                  - rds:Download*
                  - secretsmanager:BatchGetSecretValue
                  - secretsmanager:GetSecretValue
                  - sqs:ReceiveMessage
                  - states:GetExecutionHistory
                Resource: "*"
              # Leaving kms:Decrypt out is not enough: the aws/ssm key lets every principal in the account decrypt.
              - Sid: NeverDecryptParameters
                Effect: Deny
                Action: kms:Decrypt
                Resource: "*"
                Condition:
                  StringLike:
                    kms:ViaService: ssm.*

Outputs:
  RoleArn:
    Value: !GetAtt MemberRole.Arn
