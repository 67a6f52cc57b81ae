# The high-availability tier's front: a name, a certificate, a firewall and a load balancer.

locals {
  balancers = local.redundant ? 1 : 0
}

resource "aws_acm_certificate" "this" {
  count = local.balancers

  domain_name       = var.domain.name
  validation_method = "DNS"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_route53_record" "proof" {
  count = local.balancers

  zone_id = var.domain.zone_id
  name    = one(aws_acm_certificate.this[0].domain_validation_options).resource_record_name
  type    = "CNAME"
  records = [one(aws_acm_certificate.this[0].domain_validation_options).resource_record_value]
  ttl     = 300
}

resource "aws_acm_certificate_validation" "this" {
  count = local.balancers

  certificate_arn         = aws_acm_certificate.this[0].arn
  validation_record_fqdns = [aws_route53_record.proof[0].fqdn]
}

resource "aws_route53_record" "service" {
  count = local.balancers

  zone_id = var.domain.zone_id
  name    = var.domain.name
  type    = "A"

  alias {
    name                   = aws_lb.this[0].dns_name
    zone_id                = aws_lb.this[0].zone_id
    evaluate_target_health = false
  }
}

resource "aws_vpc_security_group_ingress_rule" "https" {
  count = local.balancers

  security_group_id = aws_security_group.front.id
  description       = "Webhooks"
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}

resource "aws_lb" "this" {
  count = local.balancers

  name                       = var.name
  subnets                    = [for each in aws_route_table_association.public : each.subnet_id]
  security_groups            = [aws_security_group.front.id]
  drop_invalid_header_fields = true
}

resource "aws_lb_target_group" "web" {
  count = local.balancers

  name                 = "${var.name}-web"
  vpc_id               = aws_vpc.this.id
  target_type          = "ip"
  protocol             = "HTTP"
  port                 = local.web_port
  deregistration_delay = 30

  health_check {
    path              = "/readyz"
    interval          = 10
    healthy_threshold = 2
  }
}

resource "aws_lb_listener" "https" {
  count = local.balancers

  load_balancer_arn = aws_lb.this[0].arn
  protocol          = "HTTPS"
  port              = 443
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-Res-2021-06"
  certificate_arn   = aws_acm_certificate_validation.this[0].certificate_arn

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web[0].arn
  }
}

# No rule reads a body. Webhooks are large and quote source code, so AWS's common rules would turn them away.
resource "aws_wafv2_web_acl" "this" {
  count = local.balancers

  name  = var.name
  scope = "REGIONAL"

  default_action {
    block {}
  }

  rule {
    name     = "rate"
    priority = 1

    action {
      block {}
    }

    statement {
      rate_based_statement {
        aggregate_key_type = "IP"
        limit              = 10000 # in five minutes
      }
    }

    visibility_config {
      cloudwatch_metrics_enabled = true
      metric_name                = "${var.name}-rate"
      sampled_requests_enabled   = false
    }
  }

  rule {
    name     = "routes"
    priority = 2

    action {
      allow {}
    }

    statement {
      regex_match_statement {
        regex_string = "^/(hooks/[a-z]+|jobs|readyz)$"

        field_to_match {
          uri_path {}
        }

        text_transformation {
          priority = 0
          type     = "NONE"
        }
      }
    }

    visibility_config {
      cloudwatch_metrics_enabled = true
      metric_name                = "${var.name}-routes"
      sampled_requests_enabled   = false
    }
  }

  visibility_config {
    cloudwatch_metrics_enabled = true
    metric_name                = var.name
    sampled_requests_enabled   = false # a sample would hold the bearer token
  }
}

resource "aws_wafv2_web_acl_association" "this" {
  count = local.balancers

  resource_arn = aws_lb.this[0].arn
  web_acl_arn  = aws_wafv2_web_acl.this[0].arn
}
