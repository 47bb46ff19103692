package homeward.artemis;

import java.io.File;
import java.io.OutputStream;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.JournalType;
import org.apache.activemq.artemis.core.server.embedded.EmbeddedActiveMQ;

/** Runs Artemis until standard input ends. Arguments: a data folder, and a port or 0. Prints the port when ready. */
public final class Launcher {
    public static void main(String[] args) throws Exception {
        var configuration = new ConfigurationImpl()
                .setSecurityEnabled(false)
                .setJMXManagementEnabled(false)
                .setJournalType(JournalType.NIO)
                .setJournalFileSize(1 << 20)
                // Artemis would block all producers on a disk that is 90% full.
                .setMaxDiskUsage(-1)
                .addAcceptorConfiguration("amqp", "tcp://127.0.0.1:" + args[1] + "?protocols=AMQP");
        configuration.setBrokerInstance(new File(args[0]));

        var artemis = new EmbeddedActiveMQ().setConfiguration(configuration).start();
        System.out.println(artemis.getActiveMQServer().getRemotingService().getAcceptor("amqp").getActualPort());
        System.in.transferTo(OutputStream.nullOutputStream());
        artemis.stop();
        System.exit(0);
    }
}
