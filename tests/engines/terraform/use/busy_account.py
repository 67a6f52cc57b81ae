"""Fills the emulator with one resource of each type that the account is asked about, and with a user of each."""

import io
import json
import time
import zipfile
from datetime import UTC, datetime, timedelta
from functools import cache

import boto3

from tests.support import client

ANYONE = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
TRUST = json.dumps({"Version": "2012-10-17", "Statement": [ANYONE]})
READING = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:Get*", "Resource": "*"}]}
)
SCHEMA_VERSIONS = {"aws_db_instance": 2, "aws_route53_record": 2, "aws_ecs_service": 1, "aws_instance": 2}
CONTENTS = ("payroll.csv", "the message's body", "hook-token")


def state_of(resources, provider=""):
    """A state with no more than each resource's id. The plan's refresh has the real provider fill in the rest."""
    entries = [
        {
            "mode": "managed",
            "type": address.partition(".")[0],
            "name": address.partition(".")[2],
            "provider": f'provider["registry.terraform.io/hashicorp/aws"]{provider}',
            "instances": [
                {
                    "schema_version": SCHEMA_VERSIONS.get(address.partition(".")[0], 0),
                    "attributes": values if isinstance(values, dict) else {"id": values},
                }
            ],
        }
        for address, values in resources.items()
    ]
    return json.dumps({"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "1", "resources": entries})


class BusyAccount:
    """`used` and `users` have what a state needs to hold each, by address."""

    def __init__(self, emulator):
        self.emulator, self.used, self.users = emulator, {}, {}
        self.aws = cache(lambda service: client(service, emulator))
        for fill in (self.identities, self.network, self.balancer, self.messaging, self.stores, self.services):
            fill()

    def call_with(self, key, secret, token=None):
        keys = {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
        boto3.client("iam", endpoint_url=self.emulator.endpoint, region_name="us-east-1", **keys).list_users()

    def identities(self):
        iam, kms = self.aws("iam"), self.aws("kms")
        self.role = iam.create_role(RoleName="worker", AssumeRolePolicyDocument=TRUST)["Role"]["Arn"]
        iam.create_instance_profile(InstanceProfileName="hosts")
        iam.add_role_to_instance_profile(InstanceProfileName="hosts", RoleName="worker")
        session = self.aws("sts").assume_role(RoleArn=self.role, RoleSessionName="job")["Credentials"]
        self.call_with(session["AccessKeyId"], session["SecretAccessKey"], session["SessionToken"])
        policy = iam.create_policy(PolicyName="reading", PolicyDocument=READING)["Policy"]["Arn"]
        iam.create_role(RoleName="reader", AssumeRolePolicyDocument=TRUST)
        iam.attach_role_policy(RoleName="reader", PolicyArn=policy)
        keys = {}
        for user in ("ci", "backup"):
            iam.create_user(UserName=user)
            key = iam.create_access_key(UserName=user)["AccessKey"]
            self.call_with(key["AccessKeyId"], key["SecretAccessKey"])
            keys[user] = {"id": key["AccessKeyId"], "user": user}
        master = kms.create_key()["KeyMetadata"]["KeyId"]
        grant = kms.create_grant(KeyId=master, GranteePrincipal=self.role, Operations=["Decrypt"])["GrantId"]
        self.used |= {"aws_iam_role.a": "worker", "aws_iam_policy.a": policy, "aws_iam_user.a": "ci"}
        self.used |= {"aws_iam_access_key.a": keys["backup"], "aws_kms_key.a": master}
        self.users |= {
            "aws_iam_instance_profile.b": "hosts",
            "aws_iam_role_policy_attachment.b": {"id": "b", "role": "reader", "policy_arn": policy},
            "aws_iam_access_key.b": keys["ci"],
            "aws_kms_grant.b": f"{master}:{grant}",
        }

    def network(self):
        ec2 = self.aws("ec2")
        self.vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnet, *self.subnets = (
            ec2.create_subnet(VpcId=self.vpc, CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=f"us-east-1{zone}")[
                "Subnet"
            ]["SubnetId"]
            for n, zone in enumerate("aab")
        )
        group, self.peer = (
            ec2.create_security_group(GroupName=name, Description=name, VpcId=self.vpc)["GroupId"]
            for name in ("web", "peer")
        )
        for named_by in (group, self.peer):
            rule = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": [{"GroupId": group}]}
            ec2.authorize_security_group_ingress(GroupId=named_by, IpPermissions=[rule])
        image = ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"]
        launched = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, SubnetId=subnet, SecurityGroupIds=[group])
        self.host = launched["Instances"][0]["InstanceId"]
        self.interface = launched["Instances"][0]["NetworkInterfaces"][0]["NetworkInterfaceId"]
        volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
        ec2.attach_volume(VolumeId=volume, InstanceId=self.host, Device="/dev/sdf")
        address, other = (ec2.allocate_address(Domain="vpc")["AllocationId"] for _ in range(2))
        ec2.associate_address(AllocationId=address, InstanceId=self.host)
        gateway = ec2.create_nat_gateway(SubnetId=self.subnets[0], AllocationId=other)["NatGateway"]["NatGatewayId"]
        self.table = ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"]
        route = {"route_table_id": self.table, "destination_cidr_block": "0.0.0.0/0"}
        ec2.create_route(RouteTableId=self.table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=gateway)
        self.used |= {"aws_subnet.a": subnet, "aws_security_group.a": group, "aws_ebs_volume.a": volume}
        self.used |= {"aws_eip.a": address, "aws_nat_gateway.a": gateway}
        self.users |= {"aws_instance.b": self.host, "aws_security_group.b": self.peer}
        self.users |= {"aws_route.b": {"id": "b", **route}}

    def balancer(self):
        elb = self.aws("elbv2")
        self.front = elb.create_load_balancer(Name="front", Subnets=self.subnets)["LoadBalancers"][0]["LoadBalancerArn"]
        made = elb.create_target_group(Name="hosts", Protocol="HTTP", Port=80, VpcId=self.vpc)
        targets = made["TargetGroups"][0]["TargetGroupArn"]
        elb.register_targets(TargetGroupArn=targets, Targets=[{"Id": self.host}])
        certificate = self.aws("acm").request_certificate(DomainName="shop.example.test")["CertificateArn"]
        self.listener = elb.create_listener(
            LoadBalancerArn=self.front,
            Protocol="HTTPS",
            Port=443,
            Certificates=[{"CertificateArn": certificate}],
            DefaultActions=[{"Type": "forward", "TargetGroupArn": targets}],
        )["Listeners"][0]["ListenerArn"]
        self.used |= {"aws_lb.a": self.front, "aws_alb_target_group.a": targets, "aws_acm_certificate.a": certificate}
        self.users["aws_lb_listener.b"] = self.listener

    def messaging(self):
        sqs, sns, functions, kinesis = map(self.aws, ("sqs", "sns", "lambda", "kinesis"))
        queue = sqs.create_queue(QueueName="dead")["QueueUrl"]
        self.queue = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        redrive = json.dumps({"deadLetterTargetArn": self.queue, "maxReceiveCount": 3})
        feeder = sqs.create_queue(QueueName="orders", Attributes={"RedrivePolicy": redrive})["QueueUrl"]
        for _ in range(37):
            sqs.send_message(QueueUrl=queue, MessageBody=CONTENTS[1])
        self.topic = sns.create_topic(Name="events")["TopicArn"]
        hook = f"{self.emulator.endpoint}/{CONTENTS[2]}"
        self.subscription = sns.subscribe(TopicArn=self.topic, Protocol="http", Endpoint=hook)["SubscriptionArn"]
        with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
            archive.writestr("main.py", "")
        self.function = functions.create_function(
            FunctionName="handler",
            Role=self.role,
            Runtime="python3.12",
            Handler="main.run",
            Code={"ZipFile": code.getvalue()},
        )["FunctionArn"]
        allowed = {"Action": "lambda:InvokeFunction", "Principal": "sns.amazonaws.com", "SourceArn": self.topic}
        functions.add_permission(FunctionName="handler", StatementId="events", **allowed)
        kinesis.create_stream(StreamName="clicks", ShardCount=1)
        self.stream = kinesis.describe_stream(StreamName="clicks")["StreamDescription"]["StreamARN"]
        kinesis.register_stream_consumer(StreamARN=self.stream, ConsumerName="stats")
        mapping = functions.create_event_source_mapping(EventSourceArn=self.queue, FunctionName="handler")["UUID"]
        self.used |= {"aws_sqs_queue.a": queue, "aws_sns_topic.a": self.topic}
        self.used["aws_lambda_function.a"] = {"id": "handler", "function_name": "handler"}
        self.used["aws_kinesis_stream.a"] = {"id": self.stream, "name": "clicks"}
        self.users |= {
            "aws_sqs_queue.b": feeder,
            "aws_sns_topic_subscription.b": self.subscription,
            "aws_lambda_permission.b": {"id": "events", "function_name": "handler"},
            "aws_lambda_event_source_mapping.b": mapping,
        }

    def stores(self):
        s3, tables, rds, efs = map(self.aws, ("s3", "dynamodb", "rds", "efs"))
        s3.create_bucket(Bucket="exports")
        s3.put_bucket_versioning(Bucket="exports", VersioningConfiguration={"Status": "Enabled"})
        for key in (CONTENTS[0], CONTENTS[0], "index.html"):
            s3.put_object(Bucket="exports", Key=key, Body=b"x")
        tables.create_table(
            TableName="carts",
            KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        for key in "12":
            tables.put_item(TableName="carts", Item={"id": {"S": key}})
        shape = {"Engine": "postgres", "DBInstanceClass": "db.t3.micro", "AllocatedStorage": 20}
        database = rds.create_db_instance(DBInstanceIdentifier="shop", **shape)["DBInstance"]
        rds.create_db_instance_read_replica(DBInstanceIdentifier="reports", SourceDBInstanceIdentifier="shop")
        metric = {"MetricName": "DatabaseConnections", "Value": 12, "Timestamp": datetime.now(UTC) - timedelta(hours=2)}
        metric["Dimensions"] = [{"Name": "DBInstanceIdentifier", "Value": "shop"}]
        self.aws("cloudwatch").put_metric_data(Namespace="AWS/RDS", MetricData=[metric])
        files = efs.create_file_system(CreationToken="files")["FileSystemId"]
        self.mount = efs.create_mount_target(FileSystemId=files, SubnetId=self.subnets[0])["MountTargetId"]
        secret = self.aws("secretsmanager").create_secret(Name="token", SecretString="x")["ARN"]
        self.used |= {"aws_s3_bucket.a": "exports", "aws_dynamodb_table.a": "carts", "aws_efs_file_system.a": files}
        self.used["aws_db_instance.a"] = {"id": database["DbiResourceId"], "identifier": "shop"}
        self.used["aws_secretsmanager_secret.a"] = secret
        item = {"id": "b", "table_name": "carts", "hash_key": "id", "item": '{"id": {"S": "1"}}'}
        self.users |= {
            "aws_s3_object.b": {"id": CONTENTS[0], "bucket": "exports", "key": CONTENTS[0]},
            "aws_dynamodb_table_item.b": item,
            "aws_db_instance.b": {"id": "reports", "identifier": "reports"},
            "aws_efs_mount_target.b": self.mount,
        }

    def services(self):
        logs, ecr, dns, ecs = map(self.aws, ("logs", "ecr", "route53", "ecs"))
        names = {"logGroupName": "/aws/lambda/handler", "logStreamName": "one"}
        logs.create_log_group(logGroupName=names["logGroupName"])
        logs.create_log_stream(**names)
        logs.put_log_events(**names, logEvents=[{"timestamp": int(time.time() - 7300) * 1000, "message": "started"}])
        ecr.create_repository(repositoryName="shop")
        manifest = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "layers": []}
        ecr.put_image(repositoryName="shop", imageManifest=json.dumps(manifest), imageTag="v1")
        zone = dns.create_hosted_zone(Name="example.test", CallerReference="a")["HostedZone"]["Id"].rpartition("/")[2]
        record = {"Name": "www.example.test", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "127.0.0.1"}]}
        changes = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]}
        dns.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=changes)
        cluster = ecs.create_cluster(clusterName="apps")["cluster"]["clusterArn"]
        ecs.register_task_definition(family="api", containerDefinitions=[{"name": "api", "image": "api", "memory": 64}])
        network = {"awsvpcConfiguration": {"subnets": self.subnets[1:], "securityGroups": [self.peer]}}
        service = ecs.create_service(
            cluster="apps", serviceName="api", taskDefinition="api", desiredCount=0, networkConfiguration=network
        )["service"]
        self.used |= {"aws_ecr_repository.a": "shop", "aws_route53_zone.a": zone, "aws_ecs_cluster.a": cluster}
        self.used["aws_cloudwatch_log_group.a"] = names["logGroupName"]
        self.users |= {
            "aws_route53_record.b": {"id": f"{zone}_www_A", "zone_id": zone, "name": "www", "type": "A"},
            "aws_ecs_service.b": {"id": service["serviceArn"], "cluster": cluster},
        }
