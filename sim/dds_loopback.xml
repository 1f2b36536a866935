<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on loopback alone: no multicast, and no shared memory for a kill to leave behind. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
        <maxInitialPeersRange>64</maxInitialPeersRange>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="uavmec" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <builtin>
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
        </builtin>
      </rtps>
    </participant>
    <!-- A datagram that a full socket buffer dropped is otherwise noticed only after 3 s. -->
    <data_writer profile_name="uavmec_writer" is_default_profile="true">
      <times>
        <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
      </times>
      <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
      <topic>
        <resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos>
      </topic>
    </data_writer>
    <!-- By default each endpoint sets 100 samples aside, and a large swarm has thousands. -->
    <data_reader profile_name="uavmec_reader" is_default_profile="true">
      <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
      <topic>
        <resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos>
      </topic>
    </data_reader>
  </profiles>
</dds>
