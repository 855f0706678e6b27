<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="opscope compare" tests="{{ length(checks) }}" failures="{{ failure_count }}">
{% for check in checks %}<testcase classname="opscope.compare" name="{{ check.name }}">
{% if check.failure != "" %}<failure message="{{ check.failure }}"/>
{% endif %}</testcase>
{% endfor %}</testsuite>
