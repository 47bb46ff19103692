package homeward.bench;

import java.io.File;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.artemis.core.config.ClusterConnectionConfiguration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.cluster.impl.MessageLoadBalancingType;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;
import org.apache.activemq.artemis.core.settings.impl.AddressSettings;

/**
 * Artemis with a synced journal, and nothing else that costs time. Arguments: a folder, or "memory" for no journal; its
 * port; and any other nodes' ports.
 */
public final class Artemis {
    /** The default of 3.3 ms is for spinning disks, and would leave the journal idle most of the time. */
    private static final int JOURNAL_BUFFER_TIMEOUT_NS = 100_000;

    public static void main(String[] args) throws Exception {
        var tuning = "?protocols=AMQP,CORE;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576"
                + ";amqpDuplicateDetection=false;amqpMinLargeMessageSize=-1";
        var inMemory = args[0].equals("memory");
        var configuration = new ConfigurationImpl()
                .setSecurityEnabled(false)
                .setJMXManagementEnabled(false)
                .setPersistenceEnabled(!inMemory)
                .setJournalType(JournalType.NIO)
                .setJournalBufferTimeout_NIO(JOURNAL_BUFFER_TIMEOUT_NS)
                .setJournalMinFiles(10)
                .setMaxDiskUsage(-1)
                .addAddressSetting("#", new AddressSettings().setRedistributionDelay(0))
                .addAcceptorConfiguration("amqp", urlOf(args[1]) + tuning);
        if (!inMemory) configuration.setBrokerInstance(new File(args[0]));

        var others = Arrays.asList(args).subList(2, args.length);
        if (!others.isEmpty()) {
            for (var port : Arrays.asList(args).subList(1, args.length)) {
                configuration.addConnectorConfiguration(port, urlOf(port));
            }
            configuration.addClusterConfiguration(new ClusterConnectionConfiguration()
                    .setName("bench")
                    .setConnectorName(args[1])
                    .setStaticConnectors(others)
                    // With it, the journal records an id for each message that crosses, persistent or not.
                    .setDuplicateDetection(false)
                    .setMessageLoadBalancingType(MessageLoadBalancingType.ON_DEMAND));
        }

        var artemis = new EmbeddedActiveMQ().setConfiguration(configuration).start();
        if (!others.isEmpty() && !artemis.waitClusterForming(1, TimeUnit.SECONDS, 60, others.size() + 1)) {
            throw new IllegalStateException("the cluster did not form");
        }
        System.out.println("ready");
    }

    private static String urlOf(String port) {
        return "tcp://127.0.0.1:" + port;
    }
}
